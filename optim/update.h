// The tensors that one update of a group of weights works on.
#pragma once

#include "engine/program.h"
#include "kernels/weights/weights.h"
#include "optim/config.h"

namespace dither {

// The sections of the optimizer's launches.
constexpr const char* kAdamSection = "adam";
constexpr const char* kMomentumSection = "momentum";
constexpr const char* kNewtonSchulzSection = "newton_schulz";
constexpr const char* kApplySection = "apply";

struct GroupUpdate {
  WeightSpec spec;
  // [layers, rows, cols]. Muon has no second moment, and the CPU no rounded copy.
  Tensor master, gradient, average, rounded, first, second;
  Tensor gradient_squares;  // optional: [layers, 1, slices in a layer]
  Tensor scalars;
  Tensor squared_norm;  // of all gradients, if they are clipped
  float clip_norm, rate_factor, decay;

  // Each tensor with a value for each weight, passed through `change`.
  template <class Change>
  GroupUpdate changed(const Change& change) const {
    GroupUpdate other = *this;
    for (Tensor* tensor : {&other.master, &other.gradient, &other.average, &other.rounded,
                           &other.first, &other.second}) {
      if (*tensor) *tensor = change(*tensor);
    }
    return other;
  }
  GroupUpdate layers(Index start, Index count) const {
    GroupUpdate some = changed([=](const Tensor& t) { return t.batches(start, count); });
    some.gradient_squares = gradient_squares.batches(start, count);
    return some;
  }
  // [layers, parts, values in a part]
  GroupUpdate in_parts(Index parts) const {
    return changed([=](const Tensor& t) {
      return t.reshaped({t.batch, parts, t.rows * t.cols / parts});
    });
  }

  kernels::WeightUpdate bind_weights(Binder& b) const {
    return {b.update(master), b.update(average), b.write(rounded), b.read(scalars), decay};
  }
  kernels::Clipping bind_clipping(Binder& b) const { return {b.read(squared_norm), clip_norm}; }
};

// Up to this side, a block gets through a matrix's whole iteration in the time that its launches
// would take.
constexpr Index kMostChainedSide = 256;

void trace_adam(Program& program, const OptimizerConfig& config, const GroupUpdate& group);
void trace_muon(Program& program, const OptimizerConfig& config,
                const std::vector<GroupUpdate>& groups);

}  // namespace dither
