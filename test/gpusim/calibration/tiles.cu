// One tile, in each of CuTe's eight shared-memory layouts. A comes by TMA and B by ordinary stores,
// so an error that TMA and wgmma share cannot cancel. The accumulator starts dirty.
#include <cutlass/arch/barrier.h>

#include <cute/tensor.hpp>

#include "test/gpusim/calibration/problem.h"

namespace gpusim::test {
namespace {

using namespace cute;
using T = cutlass::bfloat16_t;
constexpr int kSide = 64;
using Square = Shape<Int<kSide>, Int<kSide>>;

template <Major kMajor>
using Dense = decltype(make_layout(
    Square{}, std::conditional_t<kMajor == Major::kK, LayoutRight, LayoutLeft>{}));

template <Major kMajor, class Staged, class Tma>
__global__ void multiply(const __grid_constant__ Tma tma, const T* b, float* d) {
  using Barrier = cutlass::arch::ClusterTransactionBarrier;
  __shared__ __align__(1024) T a_tile[kSide * kSide], b_tile[kSide * kSide];
  __shared__ uint64_t full;
  const Tensor shared_a = make_tensor(make_smem_ptr(a_tile), Staged{});
  const Tensor shared_b = make_tensor(make_smem_ptr(b_tile), Staged{});

  if (threadIdx.x == 0) {
    Barrier::init(&full, 1);
    cutlass::arch::fence_barrier_init();
    Barrier::arrive_and_expect_tx(&full, sizeof a_tile);
    const auto slice = tma.get_slice(0);
    copy(tma.with(full), slice.partition_S(tma.get_tma_tensor(Square{})),
         slice.partition_D(shared_a));
  }
  for (int i = threadIdx.x; i < kSide * kSide; i += blockDim.x) {
    shared_b(i) = b[Dense<kMajor>{}(i)];
  }
  cutlass::arch::fence_view_async_shared();
  __syncthreads();
  Barrier::wait(&full, 0);

  constexpr auto kGmmaMajor = kMajor == Major::kK ? GMMA::Major::K : GMMA::Major::MN;
  auto mma = make_tiled_mma(SM90_64x64x16_F32BF16BF16_SS<kGmmaMajor, kGmmaMajor>{});
  const auto mine = mma.get_slice(threadIdx.x);
  Tensor out = mine.partition_C(make_tensor(make_gmem_ptr(d), Dense<Major::kK>{}));
  const Tensor left = mine.partition_fragment_A(shared_a);
  const Tensor right = mine.partition_fragment_B(shared_b);
  Tensor sums = mine.make_fragment_C(out);
  fill(sums, 1000.0F);
  warpgroup_fence_operand(sums);
  warpgroup_arrive();
  mma.accumulate_ = GMMA::ScaleOut::Zero;
  for (int k = 0; k < size<2>(left); ++k) {
    gemm(mma, left(_, _, k), right(_, _, k), sums);
    mma.accumulate_ = GMMA::ScaleOut::One;
  }
  warpgroup_commit_batch();
  warpgroup_wait<0>();
  warpgroup_fence_operand(sums);
  copy(sums, out);
}

template <Major kMajor, class Atom>
void check_tile() {
  using Staged = decltype(tile_to_shape(Atom{}, Square{}));
  const Problem p{kSide, kSide, kSide};
  const Buffer a(p.a.stored<T>(kMajor)), b(p.b.stored<T>(kMajor));
  const Buffer<float> d(kSide * kSide);
  const auto tma = make_tma_copy(SM90_TMA_LOAD{}, make_tensor(a.get(), Dense<kMajor>{}), Staged{});
  multiply<kMajor, Staged><<<1, 128>>>(tma, b.get(), d.get());
  p.check(d);
}

TEST_CASE("a tile in each layout") {
  check_tile<Major::kK, GMMA::Layout_K_INTER_Atom<T>>();
  check_tile<Major::kK, GMMA::Layout_K_SW32_Atom<T>>();
  check_tile<Major::kK, GMMA::Layout_K_SW64_Atom<T>>();
  check_tile<Major::kK, GMMA::Layout_K_SW128_Atom<T>>();
  check_tile<Major::kMn, GMMA::Layout_MN_INTER_Atom<T>>();
  check_tile<Major::kMn, GMMA::Layout_MN_SW32_Atom<T>>();
  check_tile<Major::kMn, GMMA::Layout_MN_SW64_Atom<T>>();
  check_tile<Major::kMn, GMMA::Layout_MN_SW128_Atom<T>>();
}

}  // namespace
}  // namespace gpusim::test
