// CUTLASS chooses the widest swizzle that divides a tile's contiguous side.
#include "test/gpusim/calibration/hopper_gemm.cuh"

namespace gpusim::test {

TEST_CASE("K-major, 128-byte swizzle") {
  HopperGemm<Bf16, Major::kK, Major::kK, Sizes<128, 128, 64>>::check();
}

TEST_CASE("MN-major, 128-byte swizzle") {
  HopperGemm<Bf16, Major::kMn, Major::kMn, Sizes<128, 128, 64>>::check();
}

TEST_CASE("one of each major, 64-byte swizzle, fp16") {
  HopperGemm<cutlass::half_t, Major::kK, Major::kMn, Sizes<128, 96, 32>>::check();
}

}  // namespace gpusim::test
