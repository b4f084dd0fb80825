// Launches that have no derivative, for ops and optimizers to build on.
#pragma once

#include "engine/program.h"
#include "kernels/matmul/matmul.h"

namespace dither {

// target = source + addend, in the target's dtype. An empty term counts as zero.
void copy(Program& program, const Tensor& source, const Tensor& target, const Tensor& addend = {});

// result = alpha · op(a) op(b) + beta · addend
void matmul(Program& program, const Tensor& a, const Tensor& b, const Tensor& result,
            kernels::MatmulOptions options = {}, const Tensor& addend = {});

// Room for one partial sum from each slice of `shape`, with a row for each of its rows.
Tensor partial_sums(const Shape& shape);

// totals[r] = Σ terms[r, :]
void sum_rows(Program& program, const Tensor& terms, const Tensor& totals);

// result = Σ (values − origin)², in fp32. An empty origin counts as zero.
void sum_squares(Program& program, const Tensor& values, const Tensor& result,
                 const Tensor& origin = {});

}  // namespace dither
