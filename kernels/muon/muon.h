// Muon, apart from its products:
//
//   m ← β m + g;   u = g + β m;   X = u / (‖u‖ + ε);   W ← W − rate · scale · NewtonSchulz(X)
//
// Views are [layers, matrices in a weight, values in a matrix]. X is fp16 on CUDA, where u could
// overflow or vanish, so u is never stored: it is formed once for its norm and once more for X.
#pragma once

#include "kernels/core/context.h"
#include "kernels/weights/weights.h"

namespace dither::kernels {

struct MuonMomentum {
  static constexpr const char* kName = "muon_momentum";
  static constexpr Source kSource{"muon"};
  In gradient;
  Out momentum;
  Out partials;  // of Σ u²: slice_count(gradient), dense
  float beta;
};

struct MuonNormalise {
  static constexpr const char* kName = "muon_normalise";
  static constexpr Source kSource{"muon"};
  In gradient, momentum;
  In norms;  // fp32 [layers, matrices, 1]
  Out x;
  float beta;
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
