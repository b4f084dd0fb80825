#pragma once

#include "kernels/adam/adam.h"

namespace dither::kernels {

struct AdamRule {
  AdamConstants constants;
  float rate, inverse_root, clip;

  DITHER_PORTABLE explicit AdamRule(const Adam& args)
      : constants(args.constants),
        rate(args.weights.now().adam_rate * args.factor),
        inverse_root(args.weights.now().adam_inverse_root),
        clip(args.clipping.factor()) {}

  // Updates the moments, and returns what to subtract from the weight.
  DITHER_PORTABLE float step(float gradient, float& first, float& second) const {
    gradient *= clip;
    first = constants.beta1 * first + constants.rest1 * gradient;
    second = constants.beta2 * second + constants.rest2 * gradient * gradient;
    return rate * first / (sqrtf(second) * inverse_root + constants.epsilon);
  }
};

}  // namespace dither::kernels
