// The builder keeps 16-bit operands in shared memory, so this main loop is named in full.
#include "test/gpusim/calibration/hopper_gemm.cuh"

namespace gpusim::test {

TEST_CASE("A from registers") {
  using namespace cute;
  using Tile = Sizes<128, 64, 64>;
  using Gemm = HopperGemm<Bf16, Major::kK, Major::kK, Tile>;
  using Stride = Gemm::Mainloop::StrideA;
  using Atom = GMMA::Layout_K_SW128_Atom<Bf16>;
  using Mma = decltype(make_tiled_mma(GMMA::rs_op_selector<Bf16, Bf16, float, Tile>(),
                                      Layout<Sizes<2, 1, 1>>{}));
  using Policy = cutlass::gemm::MainloopSm90TmaGmmaRmemAWarpSpecialized<kStages, Sizes<1, 1, 1>,
                                                                        Cooperative::Mainloop>;
  Gemm::check<cutlass::gemm::collective::CollectiveMma<
      Policy, Tile, Bf16, Stride, Bf16, Stride, Mma, SM90_TMA_LOAD, Atom,
      Copy_Atom<SM75_U32x4_LDSM_N, Bf16>, identity, SM90_TMA_LOAD, Atom, void, identity>>();
}

}  // namespace gpusim::test
