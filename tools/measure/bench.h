// What the benchmarks share.
#pragma once

#include "tools/measure/roofline.h"
#include "tools/output/figures.h"
#include "tools/trials/timing.h"
#include "tools/trials/trial.h"

namespace dither {

// The best that this device does now, on a large product and a large copy of random values.
Roofline measure_ceilings(Device& device);

// The figures that every benchmark starts with.
Figures describe_device(const Device& device, const Roofline& ceilings);

// `name`, which ends in _ms, for the median; then least_ms and most_ms.
Figures spread(const std::string& name, const Timings& timings, double parts = 1);

// Each launch goes round all copies before the next one starts, so none finds its input in the
// cache.
std::vector<Timings> time_launches(Device& device, const Trials& trials, Index repeats);
// Its milliseconds and rates, from the timings of so many copies.
Figures describe_time(const Launch& launch, const Timings& timings, double copies,
                      const Roofline& ceilings);

// A CPU can take hours over what was meant for a GPU, so this says so beforehand.
void warn_if_slow(const Device& device, const Program& program, Index runs);

Flag repeats_flag(Index& repeats);

}  // namespace dither
