// The counts of --stats, for kernels whose counts are known.
#include <cmath>

#include "test/gpusim/tests/support.h"

namespace gpusim::test {
namespace {

__global__ void gather(float* out, const float* in, int stride) {
  out[threadIdx.x] = in[threadIdx.x * stride];
}

TEST_CASE("bytes count once, and sectors whole", "[stats]") {
  const Buffer<float> in(std::vector<float>(256)), out(32);
  const auto row = [&](int stride) {
    gather<<<1, 32>>>(out.get(), in.get(), stride);
    return last_stats_row();
  };
  CHECK(row(1).at("unique_bytes") == 256);
  CHECK(row(1).at("sector_efficiency") == 1);
  CHECK(row(8).at("global_accesses") == 2);
  CHECK(row(8).at("sector_bytes") == 1024 + 128);
  CHECK(row(0).at("unique_bytes") == 132);
  CHECK(row(8).at("unique_bytes") == 256);
  CHECK(std::abs(row(8).at("sector_efficiency") - 256.0 / (1024 + 128)) < 1e-6);
}

template <class T>
__global__ void stride_through(T* out, int stride, int rounds) {
  __shared__ T values[1024];
  values[threadIdx.x * stride] = out[threadIdx.x];
#pragma unroll 1
  for (int i = 0; i < rounds; ++i) {
    __syncwarp();
    out[threadIdx.x] = values[(threadIdx.x ^ i) / 2 * 2 * stride];
  }
}

TEST_CASE("bank conflicts are the extra passes, and a broadcast is none", "[stats]") {
  const Buffer out(std::vector<float>(128));
  const auto conflicts = [&]<class T>(T, int stride, int rounds) {
    stride_through<<<1, 32>>>(reinterpret_cast<T*>(out.get()), stride, rounds);
    const auto row = last_stats_row();
    return std::vector{row.at("bank_conflicts"), row.at("loop_bank_conflicts")};
  };
  CHECK(conflicts(float{}, 1, 3) == std::vector<double>{0, 0});
  CHECK(conflicts(float{}, 2, 0) == std::vector<double>{1, 0});
  CHECK(conflicts(float{}, 32, 3) == std::vector<double>{31 + 3 * 15, 3 * 15});
  CHECK(conflicts(double{}, 1, 0) == std::vector<double>{0, 0});
  CHECK(conflicts(float4{}, 9, 0) == std::vector<double>{0, 0});
  CHECK(conflicts(float4{}, 8, 0) == std::vector<double>{4 * 7, 0});
}

TEST_CASE("each round of a loop adds its instructions and passes, for each warp", "[stats]") {
  const Buffer out(std::vector<float>(128));
  const auto row = [&](int warps, int rounds) {
    stride_through<<<1, 32 * warps>>>(out.get(), 2, rounds);
    return last_stats_row();
  };
  CHECK(row(1, 0).at("shared_passes") == 2);
  CHECK(row(2, 3).at("shared_passes") == 2 * (2 + 3 * 2));
  const double each = row(1, 2).at("instructions") - row(1, 1).at("instructions");
  CHECK(each >= 4);  // the barrier, the load, the store and the branch
  CHECK(row(2, 7).at("instructions") == 2 * (row(1, 1).at("instructions") + 6 * each));
}

}  // namespace
}  // namespace gpusim::test
