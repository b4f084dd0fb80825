#include "engine/peers_cuda.h"

#include <cstring>
#include <thread>

#include "kernels/collective/collective.h"
#include "kernels/collective/nccl_status.h"
#include "kernels/core/cuda_status.h"

namespace dither {
namespace {

bool has_peers = false;

// NCCL connects, and takes its memory, at a collective's first use. That is better done before the
// free memory is counted, and outside a capture.
void warm_up(const Cuda& cuda, void* scratch) {
  const Out values{{{1, 1, kPack}}, scratch};
  const In terms{values, scratch};
  check_cuda("clearing", cudaMemsetAsync(scratch, 0, values.bytes(), cuda.stream));
  run(cuda, kernels::Reduce{{}, terms, values, 0});
  run(cuda, kernels::Broadcast{{}, {}, values, 0});
  run(cuda, kernels::AllReduce{{}, terms, values});
  check_cuda("reaching the other GPUs", cudaStreamSynchronize(cuda.stream));
}

}  // namespace

Peers::Peers(const Membership& membership, cudaStream_t stream, void* scratch) {
  has_peers = true;
  ncclUniqueId id{};
  if (membership.ranks.rank == 0) check_nccl("starting", ncclGetUniqueId(&id));
  std::memcpy(&id, membership.from_first_rank({id.internal, sizeof id}).data(), sizeof id);
  check_nccl("starting",
             ncclCommInitRank(&comm_, membership.ranks.count, id, membership.ranks.rank));
  warm_up({.stream = stream, .peers = comm_}, scratch);
}

Peers::~Peers() {
  if (abandoned()) return;
  cudaDeviceSynchronize();
  ncclCommDestroy(comm_);
}

void Peers::wait_for(cudaEvent_t event) const {
  cudaError_t status = cudaSuccess;
  while ((status = cudaEventQuery(event)) == cudaErrorNotReady) {
    cudaGetLastError();  // or the next launch might take "not ready" for its own error
    ncclResult_t late = ncclSuccess;
    check_nccl("waiting", ncclCommGetAsyncError(comm_, &late));
    check_nccl("waiting", late);
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  check_cuda("running on the GPU", status);
}

bool Peers::abandoned() { return has_peers && std::uncaught_exceptions() > 0; }

}  // namespace dither
