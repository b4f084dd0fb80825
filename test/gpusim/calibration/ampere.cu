// CUTLASS's SM80 GEMM: cp.async, ldmatrix with and without .trans, and mma.sync.
#include <cutlass/gemm/device/gemm.h>

#include "test/gpusim/calibration/problem.h"

namespace gpusim::test {

TEST_CASE("the SM80 GEMM") {
  using T = cutlass::bfloat16_t;
  using Rows = cutlass::layout::RowMajor;
  using cutlass::gemm::GemmShape;
  using Gemm = cutlass::gemm::device::Gemm<T, Rows, T, Rows, T, Rows, float,
                                           cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80,
                                           GemmShape<128, 128, 32>, GemmShape<64, 64, 32>>;
  for (const Problem& p : gemm_problems()) {
    const Buffer a(p.a.stored<T>(Major::kK)), b(p.b.stored<T>(Major::kMn));
    const Buffer<T> c(p.c.stored<T>(Major::kK)), d(p.m * p.n);
    const Gemm::Arguments arguments({p.m, p.n, p.k}, {a.get(), p.k}, {b.get(), p.n}, {c.get(), p.n},
                                    {d.get(), p.n}, {1, p.beta});
    REQUIRE(Gemm()(arguments) == cutlass::Status::kSuccess);
    p.check(d);
  }
}

}  // namespace gpusim::test
