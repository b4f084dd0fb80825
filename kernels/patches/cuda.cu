// Bytes [images, 3, size, size] to flipped, noised patches in bf16, and clean ones in fp32.
//
// A thread owns 16 values of one patch, and draws their noise in registers. Where the patch size is
// a multiple of 16 they are one 16-byte load, reversed for a flip; other sizes gather single bytes.
// Philox and the stores cost about the same. Only the noised patch is rounded.
#include "kernels/core/launch.cuh"
#include "kernels/patches/math.h"

namespace dither::kernels {
namespace {

constexpr int kRun = 16;
static_assert(kTile % kRun == 0);

__device__ void load_run(std::uint32_t (&run)[kRun], const std::uint8_t* image, PatchGrid grid,
                         int token, int first, bool flipped) {
  if (grid.patch_size % kRun == 0) {
    const int leftmost = grid.pixel(token, flipped ? first + kRun - 1 : first, flipped);
    const uint4 bits = *reinterpret_cast<const uint4*>(image + leftmost);
    const std::uint32_t words[] = {bits.x, bits.y, bits.z, bits.w};
    const auto byte = [&](int i) { return words[i / 4] >> (i % 4 * 8) & 0xFF; };
#pragma unroll
    for (int i = 0; i < kRun; ++i) run[i] = flipped ? byte(kRun - 1 - i) : byte(i);
  } else {
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      run[i] = first + i < grid.values() ? image[grid.pixel(token, first + i, flipped)] : 0;
    }
  }
}

__device__ Pack noise_at(const NoisedPatches& args, Place place) {
  if (args.noise) return load(args.noise.at<float>(place));
  const Random random = noise_of(args, place.batch);
  const auto quad = static_cast<std::uint32_t>(place.row * args.noised.cols + place.col) / 4;
  Pack noise;
  random.four_normals(quad, &noise[0]);
  random.four_normals(quad + 1, &noise[4]);
  return noise;
}

__global__ void noised_patches(DITHER_ARGS NoisedPatches args) {
  Place start;
  if (!find_pack<kRun>(args.noised, start)) return;
  const float t = *args.t.at<float>({start.batch});
  std::uint32_t bytes[kRun];
  load_run(bytes, args.images.at<std::uint8_t>({start.batch}), args.grid, start.row, start.col,
           *args.flips.at<std::uint8_t>({start.batch}));

#pragma unroll
  for (int offset = 0; offset < kRun; offset += kPack) {
    const Place place{start.batch, start.row, start.col + offset};
    const int real = args.grid.values() - place.col;  // the rest is padding
    const Pack noise = noise_at(args, place);
    const Pack clean =
        make_pack([&](int i) { return i < real ? from_byte(bytes[offset + i]) : 0; });
    store(args.clean.at<float>(place), clean);
    store(args.noised.at<bf16>(place),
          make_pack([&](int i) { return i < real ? add_noise(clean[i], noise[i], t) : 0; }));
  }
}

}  // namespace

void run(const Cuda& cuda, const NoisedPatches& args) {
  require_packs(args.kName, DType::bf16, {args.noised});
  require_packs(args.kName, DType::f32, {args.clean, args.noise});
  launch_packs<kRun>(cuda, noised_patches, args, args.noised);
}

}  // namespace dither::kernels
