// The endless sequence of a run's images. Each epoch is a shuffle of all of them, epochs follow
// each other without a gap, and the image at a place depends on nothing but the seed.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/core/portable.h"

namespace dither {

constexpr Index kMaxImages = INT32_MAX;

class Order {
 public:
  Order(Index images, std::uint64_t seed);

  Index image_at(Index place);
  // What takes the place of an unreadable image. Any thread may ask.
  Index substitute(Index place, std::uint32_t attempt) const;

 private:
  void shuffle(Index epoch);

  std::uint64_t seed_;
  Index epoch_ = -1;
  std::vector<std::int32_t> images_;
};

}  // namespace dither
