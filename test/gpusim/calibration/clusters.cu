// Blocks that multicast their operands to one another.
#include "test/gpusim/calibration/hopper_gemm.cuh"

namespace gpusim::test {

TEST_CASE("a cluster of 2 x 1") {
  HopperGemm<Bf16, Major::kK, Major::kK, Sizes<128, 128, 64>, Sizes<2, 1, 1>>::check();
}

TEST_CASE("a cluster of 2 x 2, ping-pong") {
  HopperGemm<Bf16, Major::kK, Major::kK, Sizes<64, 64, 64>, Sizes<2, 2, 1>, PingPong>::check();
}

}  // namespace gpusim::test
