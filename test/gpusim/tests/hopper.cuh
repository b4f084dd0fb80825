// Hopper's instructions, for the kernels of the tests.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <cuda/ptx>

#include "test/gpusim/tests/support.h"

namespace gpusim::test {

namespace ptx = cuda::ptx;

__device__ inline void expect_bytes(uint64_t* barrier, uint32_t bytes) {
  ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, barrier,
                                 bytes);
}

__device__ inline void await(uint64_t* barrier, uint32_t parity) {
  while (!ptx::mbarrier_try_wait_parity(barrier, parity)) continue;
}

// Runs a kernel as it should be, and then with each slip, which must be a fault with that phrase.
template <class Slip, class Launch, class T>
void check_slips(const Launch& launch, const Buffer<T>& out, const std::vector<T>& expected,
                 const std::vector<std::pair<Slip, std::string>>& slips) {
  launch(Slip::kNone);
  REQUIRE_OK(cudaGetLastError());
  CHECK(out.read() == expected);
  for (const auto& [slip, phrase] : slips) {
    require_fault({phrase, "kernel ", ".cu:", "thread "}, [&, planted = slip] { launch(planted); });
  }
}

}  // namespace gpusim::test
