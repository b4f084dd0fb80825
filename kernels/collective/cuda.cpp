// Each call is in place where it can be. NCCL ignores the buffer that a rank has no use for.
#include "kernels/collective/collective.h"
#include "kernels/collective/nccl_status.h"

namespace dither::kernels {

void run(const Cuda& cuda, const Reduce& args) {
  void* sum = args.sum ? args.sum.data : const_cast<void*>(args.terms.data);
  check_nccl(Reduce::kName, ncclReduce(args.terms.data, sum, args.terms.elements(), ncclFloat32,
                                       ncclSum, args.root, cuda.peers, cuda.stream));
}

void run(const Cuda& cuda, const AllReduce& args) {
  check_nccl(AllReduce::kName, ncclAllReduce(args.terms.data, args.sum.data, args.terms.elements(),
                                             ncclFloat32, ncclSum, cuda.peers, cuda.stream));
}

void run(const Cuda& cuda, const Broadcast& args) {
  const Out values =
      args.target ? args.target : Out{args.source, const_cast<void*>(args.source.data)};
  check_nccl(Broadcast::kName, ncclBroadcast(values.data, values.data, values.elements(),
                                             ncclBfloat16, args.root, cuda.peers, cuda.stream));
}

}  // namespace dither::kernels
