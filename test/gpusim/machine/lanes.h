// The 32 lanes of a warp: sets of them, and a value for each.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace gpusim {

inline constexpr int kLanes = 32;

// One bit for each lane.
using Mask = uint32_t;
inline constexpr Mask kAllLanes = ~Mask{0};

template <class T>
using Lanes = std::array<T, kLanes>;

// A table, because loops that test `mask & kLaneBit[lane]` vectorise.
inline constexpr Lanes<Mask> kLaneBit = [] {
  Lanes<Mask> bits{};
  for (int lane = 0; lane < kLanes; ++lane) bits[lane] = Mask{1} << lane;
  return bits;
}();

inline int first_lane(Mask lanes) { return std::countr_zero(lanes); }

template <class Visit>
void for_each_lane(Mask lanes, const Visit& visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(first_lane(lanes));
}

inline Mask lanes_where(const Lanes<uint32_t>& predicate) {
  Mask lanes = 0;
  for (int lane = 0; lane < kLanes; ++lane) lanes |= kLaneBit[lane] & -Mask{predicate[lane] != 0};
  return lanes;
}

}  // namespace gpusim
