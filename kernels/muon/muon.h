// Muon, apart from its products:
//
//   m ← β m + g;   u = g + β m;   X = u / (‖u‖ + ε);   W ← W − rate · scale · NewtonSchulz(X)
//
// Views are [layers, matrices in a weight, values in a matrix]. X is fp16 on CUDA, where u could
// overflow or vanish. So each slice is first stored at a norm of its own, and rescaled in place
// once the matrix's norm is known.
#pragma once

#include "kernels/core/context.h"
#include "kernels/weights/weights.h"

namespace dither::kernels {

struct MuonMomentum {
  static constexpr const char* kName = "muon_momentum";
  static constexpr Source kSource{"muon"};
  In gradient;
  Out momentum;
  Out x;                 // u / (its slice's norm + ε)
  Out partials;          // of Σ u²: slice_count(gradient), dense
  Out gradient_squares;  // optional: the same of Σ g²
  Clipping clipping;
  float beta;
  bool nesterov;  // without it, u = m
};

struct MuonNormalise {
  static constexpr const char* kName = "muon_normalise";
  static constexpr Source kSource{"muon"};
  In partials;
  Out x;
};

// result = x + value · I, for a batch of square matrices.
struct AddDiagonal {
  static constexpr const char* kName = "add_diagonal";
  static constexpr Source kSource{"muon"};
  In x;
  Out result;
  float value;
};

struct MuonApply {
  static constexpr const char* kName = "muon_apply";
  static constexpr Source kSource{"muon"};
  In direction;  // NewtonSchulz(X)
  WeightUpdate weights;
  float scale;
};

void run(const Cpu&, const MuonMomentum& args);
void run(const Cpu&, const MuonNormalise& args);
void run(const Cpu&, const AddDiagonal& args);
void run(const Cpu&, const MuonApply& args);
void run(const Cuda& cuda, const MuonMomentum& args);
void run(const Cuda& cuda, const MuonNormalise& args);
void run(const Cuda& cuda, const AddDiagonal& args);
void run(const Cuda& cuda, const MuonApply& args);

}  // namespace dither::kernels
