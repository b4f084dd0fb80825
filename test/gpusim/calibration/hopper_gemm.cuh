// CUTLASS's Hopper GEMM, assembled by its own builders, with an epilogue that stores through TMA.
#pragma once

// clang-format off
#include <cutlass/cutlass.h>
#include <cute/tensor.hpp>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/gemm/kernel/gemm_universal.hpp>
// clang-format on

#include "test/gpusim/calibration/problem.h"

namespace gpusim::test {

using Bf16 = cutlass::bfloat16_t;
using Rows = cutlass::layout::RowMajor;
using Columns = cutlass::layout::ColumnMajor;

template <int... kSizes>
using Sizes = cute::Shape<cute::Int<kSizes>...>;

struct Cooperative {
  using Mainloop = cutlass::gemm::KernelTmaWarpSpecializedCooperative;
  using Epilogue = cutlass::epilogue::TmaWarpSpecializedCooperative;
};

struct PingPong {
  using Mainloop = cutlass::gemm::KernelTmaWarpSpecializedPingpong;
  using Epilogue = cutlass::epilogue::TmaWarpSpecialized;
};

// Fewer than the steps along K, so that every stage is used again.
inline constexpr int kStages = 3;

template <class T, Major kMajorA, Major kMajorB, class Tile, class Cluster = Sizes<1, 1, 1>,
          class Schedule = Cooperative>
struct HopperGemm {
  using Mainloop = typename cutlass::gemm::collective::CollectiveBuilder<
      cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, T,
      std::conditional_t<kMajorA == Major::kK, Rows, Columns>, 8, T,
      std::conditional_t<kMajorB == Major::kK, Columns, Rows>, 8, float, Tile, Cluster,
      cutlass::gemm::collective::StageCount<kStages>, typename Schedule::Mainloop>::CollectiveOp;

  using Epilogue = typename cutlass::epilogue::collective::CollectiveBuilder<
      cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Tile, Cluster,
      cutlass::epilogue::collective::EpilogueTileAuto, float, float, T, Rows, 8, T, Rows, 8,
      typename Schedule::Epilogue>::CollectiveOp;

  template <Major kMajor>
  static auto stride(const Factor& factor) {
    if constexpr (kMajor == Major::kK) {
      return cute::make_stride(int64_t{factor.depth}, cute::_1{}, int64_t{0});
    } else {
      return cute::make_stride(cute::_1{}, int64_t{factor.rows}, int64_t{0});
    }
  }

  template <class Loop = Mainloop>
  static void check() {
    using Gemm = cutlass::gemm::device::GemmUniversalAdapter<
        cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Loop, Epilogue>>;
    for (const Problem& p : gemm_problems()) {
      const Buffer a(p.a.stored<T>(kMajorA)), b(p.b.stored<T>(kMajorB));
      const Buffer<T> c(p.c.stored<T>(Major::kK)), d(p.m * p.n);
      const auto by_rows = stride<Major::kK>(p.c);
      typename Gemm::Arguments arguments{
          cutlass::gemm::GemmUniversalMode::kGemm,
          {p.m, p.n, p.k, 1},
          {a.get(), stride<kMajorA>(p.a), b.get(), stride<kMajorB>(p.b)},
          {{1, p.beta}, c.get(), by_rows, d.get(), by_rows}};
      arguments.hw_info.sm_count = 4;  // so that the persistent loops turn
      REQUIRE(Gemm::can_implement(arguments) == cutlass::Status::kSuccess);
      REQUIRE(Gemm().run(arguments) == cutlass::Status::kSuccess);
      p.check(d);
    }
  }
};

}  // namespace gpusim::test
