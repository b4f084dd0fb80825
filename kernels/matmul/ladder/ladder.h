// A linear layer's product, result = a bᵀ in bf16, from the plainest kernel up. Any number of rows
// works; the other two sides are multiples of kTile. docs/guide/gemm.md walks up it.
#pragma once

#include "kernels/core/rung.h"
#include "kernels/matmul/matmul.h"

namespace dither::kernels {

Ladder<Matmul> gemm_ladder();

namespace ladder {
void thread_per_result(const Cuda& cuda, const Matmul& args);
void shared_tiles(const Cuda& cuda, const Matmul& args);
void register_tiles(const Cuda& cuda, const Matmul& args);
void tensor_cores(const Cuda& cuda, const Matmul& args);
void pipeline(const Cuda& cuda, const Matmul& args);
void wgmma(const Cuda& cuda, const Matmul& args);
void tma(const Cuda& cuda, const Matmul& args);
void roles(const Cuda& cuda, const Matmul& args);
}  // namespace ladder

}  // namespace dither::kernels
