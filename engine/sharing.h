// The launches that tie the ranks of a data-parallel step together. Each bucket of the parameters
// has an owner, which gets the sum of its gradients, updates it, and hands out the new weights.
#pragma once

#include "engine/parameters.h"
#include "engine/program.h"

namespace dither {

// Appends the broadcasts of the bf16 weights, first layer first. A product then waits only for its
// own.
void gather_weights(Program& program, const Parameters& parameters);

// Puts each bucket's reduction right after the last launch that writes it, last layer first.
void reduce_gradients(Program& program, const Parameters& parameters);

// sum = Σ over ranks of terms
void sum_over_ranks(Program& program, const Tensor& terms, const Tensor& sum);

}  // namespace dither
