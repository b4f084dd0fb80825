// Timing with the device's own events.
#pragma once

#include <span>

#include "engine/executor.h"

namespace dither {

// Repeats of one measurement, in milliseconds.
class Timings {
 public:
  void add(double milliseconds);
  void add(const Event& start, const Event& end) { add(1e3 * end.seconds_since(start)); }
  double median() const {
    return (sorted_[sorted_.size() / 2] + sorted_[(sorted_.size() - 1) / 2]) / 2;
  }
  double least() const { return sorted_.front(); }
  double most() const { return sorted_.back(); }

 private:
  std::vector<double> sorted_;
};

// Enough for a model's zero output layer to move, so that every kernel is timed on live values.
constexpr Index kWarmUps = 3;

// Runs `parts` one after another as one graph, with an event between each two, so the host's time
// is in none of them. Returns the milliseconds of each part, for each repeat.
std::vector<std::vector<double>> time_repeats(Device& device,
                                              const std::vector<Device::Work>& parts,
                                              Index repeats);
// The same, for each part.
std::vector<Timings> time_parts(Device& device, const std::vector<Device::Work>& parts,
                                Index repeats);

// Queues launches of a program that an Executor has given its memory.
Device::Work work_of(Device& device, std::span<const Launch> launches);

// Runs of neighbouring launches that have the same `key`.
template <class Key>
std::vector<std::span<const Launch>> runs_of(const std::vector<Launch>& launches, const Key& key) {
  std::vector<std::span<const Launch>> runs;
  for (const Launch& launch : launches) {
    const bool joins = !runs.empty() && key(runs.back().front()) == key(launch);
    if (!joins) runs.emplace_back(&launch, 0);
    runs.back() = {runs.back().data(), &launch + 1};
  }
  return runs;
}

// Whether the times are an interpreter's.
inline bool simulated(const Device& device) { return device.name() == "gpusim"; }

}  // namespace dither
