#include "tools/measure/bench.h"

#include <fmt/format.h>

#include <utility>

#include "engine/launches.h"
#include "tools/cluster/team.h"
#include "tools/measure/tally.h"
#include "tools/trials/trial.h"

namespace dither {
namespace {

constexpr Index kCeilingRepeats = 11;

double product_ceiling(Device& device) {
  Index side = simulated(device) ? 128 : device.backend() == Backend::cpu ? 1536 : 8192;
  while (side > 128 && 4 * side * side * size_of(DType::f32) > device.room()) side /= 2;
  const Trial trial(device, [&](Trial& t) {
    const Tensor result = t.program().activation({1, side, side});
    const Tensor a = t.random(result.shape(), result.dtype);
    matmul(t.program(), a, t.random(result.shape(), result.dtype), result, {.transpose_b = true});
  });
  const double ms =
      time_parts(device, {work_of(device, trial.launches())}, kCeilingRepeats)[0].median();
  return trial.launches()[0].flops / ms / 1e9;
}

// The faster of the system's copy and our own, since on the CPU only ours uses every core.
double copy_ceiling(Device& device) {
  Index count = Index{1} << (simulated(device) ? 16 : device.backend() == Backend::cpu ? 26 : 27);
  while (count > kSlice && 3 * count * size_of(DType::f32) > device.room()) count /= 2;
  const Tensor target = Tensor::persistent(DType::f32, {1, 1, count});
  Tensor source;
  const Trial trial(device, [&](Trial& t) {
    copy(t.program(), source = t.random(target.shape(), target.dtype), target);
  });
  const auto system_copy = [&] {
    device.copy(target.data(), source.data(), target.bytes(), Queue::compute);
  };
  const std::vector<Timings> times =
      time_parts(device, {system_copy, work_of(device, trial.launches())}, kCeilingRepeats);
  return static_cast<double>(2 * target.bytes()) / std::min(times[0].median(), times[1].median()) /
         1e6;
}

}  // namespace

Roofline measure_ceilings(Device& device) {
  return {product_ceiling(device), copy_ceiling(device)};
}

Figures describe_device(const Device& device, const Roofline& ceilings) {
  Figures figures{{"device", device.name()}};
  if (device.ranks().networked) figures["gpus"] = device.ranks().count;
  if (simulated(device)) figures["warning"] = "times under gpusim mean nothing";
  figures["product_ceiling_tflops"] = ceilings.tflops;
  figures["copy_ceiling_gb_per_second"] = ceilings.gigabytes;
  return figures;
}

Figures spread(const std::string& name, const Timings& timings, double parts) {
  return {{name, timings.median() / parts},
          {"least_ms", timings.least() / parts},
          {"most_ms", timings.most() / parts}};
}

std::vector<Timings> time_launches(Device& device, const Trials& trials, Index repeats) {
  std::vector<Device::Work> parts;
  for (std::size_t i = 0; i < trials[0]->launches().size(); ++i) {
    parts.emplace_back([&, i] {
      for (const auto& trial : trials) run_launch(device, trial->launches()[i]);
    });
  }
  return time_parts(device, parts, repeats);
}

Figures describe_time(const Launch& launch, const Timings& timings, double copies,
                      const Roofline& ceilings) {
  const double ms = timings.median() / copies;
  Figures figures = spread("ms", timings, copies);
  figures.update({{"floor_ms", ceilings.floor_ms(launch)},
                  {"floor_share", ceilings.floor_ms(launch) / ms},
                  {"tflops", launch.flops / ms / 1e9},
                  {"gb_per_second", static_cast<double>(launch.bytes()) / ms / 1e6}});
  return figures;
}

void warn_if_slow(const Device& device, const Program& program, Index runs) {
  Total total;
  for (const Launch& launch : program.launches()) total.add(launch);
  const double tflop = total.flops * static_cast<double>(runs) / 1e12;
  if (tflop < 10 || (device.backend() == Backend::cuda && !simulated(device))) return;
  static bool said = false;
  if (std::exchange(said, true)) return;
  announce(
      "the next part is {:.0f} TFLOP of work, and a core does some 0.1 a second; --heads 2 "
      "--batch-size 4 is far less",
      tflop);
}

Flag repeats_flag(Index& repeats) {
  return integer_flag("repeats", repeats, 1, 100'000, "How often each thing is timed");
}

}  // namespace dither
