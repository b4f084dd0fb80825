#include "data/order.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/core/error.h"
#include "kernels/core/random.h"

namespace dither {
namespace {

Index draw_below(const Random& random, Index index, Index bound) {
  const Words words = random.words(static_cast<std::uint32_t>(index));
  return static_cast<Index>((std::uint64_t{words.a} << 32 | words.b) % bound);
}

}  // namespace

Order::Order(Index images, std::uint64_t seed) : seed_(seed) {
  require(images <= kMaxImages, "{} images is outside the limit of {}", images, kMaxImages);
  images_.resize(images);
}

Index Order::image_at(Index place) {
  const Index epoch = place / std::ssize(images_);
  if (epoch != epoch_) shuffle(epoch);
  return images_[place % std::ssize(images_)];
}

Index Order::substitute(Index place, std::uint32_t attempt) const {
  return draw_below({seed_, Purpose::substitute, place}, attempt, std::ssize(images_));
}

// Fisher and Yates's, and not std::shuffle, whose result differs between standard libraries. A run
// of partners is drawn before any is swapped, so that their cache misses overlap.
void Order::shuffle(Index epoch) {
  constexpr Index kRun = 64;
  const Random random{seed_, Purpose::order, epoch};
  std::iota(images_.begin(), images_.end(), 0);
  for (Index last = std::ssize(images_) - 1; last > 0; last -= kRun) {
    const Index count = std::min(kRun, last);
    std::array<std::int32_t*, kRun> partners;
    for (Index i = 0; i < count; ++i) {
      partners[i] = &images_[draw_below(random, last - i, last - i + 1)];
      __builtin_prefetch(partners[i]);
    }
    for (Index i = 0; i < count; ++i) std::swap(images_[last - i], *partners[i]);
  }
  epoch_ = epoch;
}

}  // namespace dither
