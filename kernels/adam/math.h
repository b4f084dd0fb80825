#pragma once

#include "kernels/adam/adam.h"

namespace dither::kernels {

struct AdamRule {
  AdamConstants constants;
  float rate, inverse_root;

  DITHER_PORTABLE explicit AdamRule(const Adam& args)
      : constants(args.constants),
        rate(args.weights.now().adam_rate * args.factor),
        inverse_root(args.weights.now().adam_inverse_root) {}

  // Updates the moments, and returns what to subtract from the weight.
  DITHER_PORTABLE float step(float gradient, float& first, float& second) const {
    first = constants.beta1 * first + (1 - constants.beta1) * gradient;
    second = constants.beta2 * second + (1 - constants.beta2) * gradient * gradient;
    return rate * first / (sqrtf(second) * inverse_root + constants.epsilon);
  }
};

}  // namespace dither::kernels
