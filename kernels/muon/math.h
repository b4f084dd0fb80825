#pragma once

#include "kernels/muon/muon.h"

namespace dither::kernels {

// g + β m: the new momentum from the old one, and Nesterov's u from the new one.
DITHER_PORTABLE float with_momentum(float gradient, float momentum, float beta) {
  return gradient + beta * momentum;
}

DITHER_PORTABLE float inverse_norm(const MuonNormalise& args, Place place) {
  return 1 / (*args.norms.at<float>({place.batch, place.row}) + 1e-7F);
}

}  // namespace dither::kernels
