#include "tools/trials/timing.h"

#include <algorithm>

namespace dither {

void Timings::add(double milliseconds) {
  sorted_.insert(std::upper_bound(sorted_.begin(), sorted_.end(), milliseconds), milliseconds);
}

std::vector<std::vector<double>> time_repeats(Device& device,
                                              const std::vector<Device::Work>& parts,
                                              Index repeats) {
  std::vector<std::unique_ptr<Event>> marks(parts.size() + 1);
  for (auto& mark : marks) mark = device.make_event();
  const Device::Work all = device.capture([&] {
    marks[0]->stamp();
    for (std::size_t i = 0; i < parts.size(); ++i) {
      parts[i]();
      marks[i + 1]->stamp();
    }
  });
  for (Index i = 0; i < kWarmUps; ++i) all();

  std::vector<std::vector<double>> times(repeats);
  for (std::vector<double>& repeat : times) {
    all();
    device.finish();
    for (std::size_t i = 0; i < parts.size(); ++i) {
      repeat.push_back(1e3 * marks[i + 1]->seconds_since(*marks[i]));
    }
  }
  return times;
}

std::vector<Timings> time_parts(Device& device, const std::vector<Device::Work>& parts,
                                Index repeats) {
  std::vector<Timings> timings(parts.size());
  for (const std::vector<double>& repeat : time_repeats(device, parts, repeats)) {
    for (std::size_t i = 0; i < parts.size(); ++i) timings[i].add(repeat[i]);
  }
  return timings;
}

Device::Work work_of(Device& device, std::span<const Launch> launches) {
  return [&device, launches] {
    for (const Launch& launch : launches) run_launch(device, launch);
  };
}

}  // namespace dither
