#include "kernels/core/random.h"

#include <algorithm>
#include <array>

#include "kernels/core/parallel.h"

namespace dither {

// Flattened, because the compiler vectorises the generator only when all of it is inline.
[[gnu::flatten]] static void fill_run(const Random random, std::uint32_t first, float* out,
                                      std::uint32_t quads) {
  for (std::uint32_t i = 0; i < quads; ++i) random.four_normals(first + i, out + Index{4} * i);
}

void Random::fill_normal(std::span<float> values, float deviation) const {
  constexpr Index kRun = 256;
  const Index count = std::ssize(values);
  parallel_for(ceil_div(count, kRun), [&](Index run) {
    std::array<float, kRun> normals;
    fill_run(*this, run * kRun / 4, normals.data(), kRun / 4);
    const Index length = std::min(kRun, count - run * kRun);
    for (Index i = 0; i < length; ++i) values[run * kRun + i] = deviation * normals[i];
  });
}

}  // namespace dither
