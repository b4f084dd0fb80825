// The Hopper attention among CUTLASS's examples, whose second product takes A from the first's
// result.
// clang-format off
#include <iostream>
#include <cutlass/cutlass.h>
#include <cute/tensor.hpp>
#include <collective/fmha_fusion.hpp>
#include <device/device_universal.hpp>
#include <kernel/fmha_kernel_builder.hpp>
// clang-format on

#include <cmath>

#include "test/gpusim/calibration/problem.h"

namespace gpusim::test {

TEST_CASE("attention") {
  using T = cutlass::half_t;
  using Stride = cute::tuple<int, cute::_1, cute::tuple<int, int>>;
  using Attention = cutlass::device::Universal<cutlass::fmha::kernel::FmhaBuilder<
      T, float, float, cute::Shape<cute::_128, cute::_64, cute::_64>, Stride, Stride, Stride,
      cutlass::fmha::collective::DefaultFusion,
      cutlass::gemm::KernelTmaWarpSpecializedCooperative>::Kernel>;
  constexpr int kTokens = 384;
  constexpr int kWidth = 64;
  const Factor q{kTokens, kWidth, 1}, k{kTokens, kWidth, 2}, v{kTokens, kWidth, 3};
  const Buffer queries(q.stored<T>(Major::kK)), keys(k.stored<T>(Major::kK)),
      values(v.stored<T>(Major::kK));
  const Buffer<T> out(kTokens * kWidth);
  const Buffer<float> log_sums(kTokens);
  const Stride rows{kWidth, {}, {kTokens * kWidth, kTokens * kWidth}};
  const Attention::Arguments arguments{{1, 1, kTokens, kTokens, kWidth},
                                       {queries.get(), rows, keys.get(), rows, values.get(), rows},
                                       {out.get(), rows, log_sums.get(), {{}, {kTokens, kTokens}}},
                                       {0, 4}};
  REQUIRE(Attention().run(arguments) == cutlass::Status::kSuccess);

  // The weights and the result are each rounded to fp16 once, and no value exceeds 2.
  constexpr double kLimit = 2 * 2 * 0x1p-11;
  const std::vector<T> result = out.read();
  int wrong_elements = 0;
  for (int i = 0; i < kTokens; ++i) {
    const auto weights = tabulate(kTokens, [&](int j) {
      double score = 0;
      for (int c = 0; c < kWidth; ++c) score += q(i, c) * k(j, c);
      return std::exp(score / std::sqrt(kWidth));
    });
    for (int c = 0; c < kWidth; ++c) {
      double sum = 0, total = 0;
      for (int j = 0; j < kTokens; ++j) {
        sum += weights[j] * v(j, c);
        total += weights[j];
      }
      wrong_elements +=
          !(std::abs(static_cast<float>(result[i * kWidth + c]) - sum / total) <= kLimit);
    }
  }
  CHECK(wrong_elements == 0);
}

}  // namespace gpusim::test
