#include "test/gpusim/core/ranges.h"

#include <algorithm>
#include <utility>

namespace gpusim {

void Ranges::add(uint64_t begin, uint64_t bytes) {
  if (!ranges_.empty() && ranges_.back().begin <= begin && begin <= ranges_.back().end) {
    ranges_.back().end = std::max(ranges_.back().end, begin + bytes);
  } else if (bytes > 0) {
    ranges_.push_back({begin, begin + bytes});
  }
}

void Ranges::seal() {
  std::vector<Range> loose = std::exchange(ranges_, {});
  std::sort(loose.begin(), loose.end(), [](Range a, Range b) { return a.begin < b.begin; });
  for (const auto& [begin, end] : loose) add(begin, end - begin);
}

uint64_t Ranges::bytes() const {
  uint64_t sum = 0;
  for (const auto& [begin, end] : ranges_) sum += end - begin;
  return sum;
}

std::optional<uint64_t> Ranges::first_within(uint64_t begin, uint64_t bytes) const {
  const auto found = std::partition_point(ranges_.begin(), ranges_.end(),
                                          [&](Range range) { return range.end <= begin; });
  if (found == ranges_.end() || found->begin >= begin + bytes) return std::nullopt;
  return std::max(begin, found->begin);
}

}  // namespace gpusim
