#pragma once

#include "kernels/muon/muon.h"

namespace dither::kernels {

struct MomentumRule {
  float clip, beta;
  bool nesterov;

  DITHER_PORTABLE explicit MomentumRule(const MuonMomentum& args)
      : clip(args.clipping.factor()), beta(args.beta), nesterov(args.nesterov) {}

  // Updates the momentum, and returns u.
  DITHER_PORTABLE float step(float gradient, float& momentum) const {
    gradient *= clip;
    momentum = gradient + beta * momentum;
    return nesterov ? gradient + beta * momentum : momentum;
  }
};

// What values with this sum of squares are divided by.
DITHER_PORTABLE float divisor(float squares) { return sqrtf(squares) + 1e-7F; }

}  // namespace dither::kernels
