// From an image's bytes to the model's input and its target, in one pass:
//
//   clean = byte / 127.5 − 1, flipped if asked;   noised = t · clean + (1 − t) · noise
//
// An image's noise is the start of Random{seed, Purpose::noise, step, its place in the batch}, laid
// over its padded patches.
#pragma once

#include "kernels/core/context.h"
#include "kernels/patches/geometry.h"

namespace dither::kernels {

struct NoisedPatches {
  static constexpr const char* kName = "noised_patches";
  static constexpr Source kSource{"patches"};
  In images;   // u8 [images, 1, 3·size·size]
  In flips;    // u8 [images, 1, 1]
  In t;        // fp32 [images, 1, 1]
  In step;     // one i64
  In noise;    // optional, used instead of the drawn noise: fp32, shaped like the patches
  Out noised;  // grid.shape(images)
  Out clean;   // the same, in fp32
  PatchGrid grid;
  std::uint64_t seed;
  Index first_image;  // the place of images[0] in the global batch
};

void run(const Cpu&, const NoisedPatches& args);
void run(const Cuda& cuda, const NoisedPatches& args);

}  // namespace dither::kernels
