#include <algorithm>

#include "kernels/core/parallel.h"
#include "kernels/patches/math.h"

namespace dither::kernels {

void run(const Cpu&, const NoisedPatches& args) {
  const PatchGrid grid = args.grid;
  const Index row = grid.padded_values();
  const Index count = grid.tokens() * row;
  parallel_for(args.images.batch, [&](Index image) {
    const auto* bytes = args.images.at<std::uint8_t>({image});
    const bool flipped = *args.flips.at<std::uint8_t>({image}) != 0;
    const float t = *args.t.at<float>({image});
    float* drawn = Cpu::scratch(count);
    if (!args.noise) noise_of(args, image).fill_normal({drawn, drawn + count});

    for (int token = 0; token < grid.tokens(); ++token) {
      const float* noise = args.noise ? args.noise.at<float>({image, token}) : drawn + token * row;
      float* clean = args.clean.at<float>({image, token});
      float* noised = args.noised.at<float>({image, token});
      for (int line = 0; line < grid.values(); line += grid.patch_size) {
        const std::uint8_t* first = bytes + grid.pixel(token, line, flipped);
        for (int x = 0; x < grid.patch_size; ++x) {
          clean[line + x] = from_byte(first[flipped ? -x : x]);
        }
      }
      for (int i = 0; i < grid.values(); ++i) noised[i] = add_noise(clean[i], noise[i], t);
      std::fill(clean + grid.values(), clean + row, 0.0F);
      std::fill(noised + grid.values(), noised + row, 0.0F);
    }
  });
}

}  // namespace dither::kernels
