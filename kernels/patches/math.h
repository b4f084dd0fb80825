#pragma once

#include "kernels/core/random.h"
#include "kernels/patches/patches.h"

namespace dither::kernels {

DITHER_PORTABLE float from_byte(std::uint32_t byte) {
  return static_cast<float>(byte) * (1 / 127.5F) - 1;
}

DITHER_PORTABLE float add_noise(float clean, float noise, float t) {
  return t * clean + (1 - t) * noise;
}

DITHER_PORTABLE Random noise_of(const NoisedPatches& args, Index image) {
  return {args.seed, Purpose::noise, *args.step.at<Index>(), args.first_image + image};
}

}  // namespace dither::kernels
