// A set of addresses.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace gpusim {

class Ranges {
 public:
  void add(uint64_t begin, uint64_t bytes);

  // Sorts and merges what was added. The queries need it.
  void seal();

  uint64_t bytes() const;
  std::optional<uint64_t> first_within(uint64_t begin, uint64_t bytes) const;

 private:
  struct Range {
    uint64_t begin;
    uint64_t end;
  };
  std::vector<Range> ranges_;
};

}  // namespace gpusim
