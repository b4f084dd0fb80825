// The collectives. Each is a sum, in the order of the ranks, of what some ranks send.
#include <algorithm>
#include <cstring>

#include "test/gpusim/cudart/library.h"
#include "test/gpusim/hazards/job.h"
#include "test/gpusim/nccl/communicator.h"

namespace gpusim {
namespace {

enum class Kind { kReduce, kAllReduce, kReduceScatter, kBroadcast, kAllGather };

struct Collective {
  const char* name;
  Kind kind;
  const void* send;
  void* receive;
  size_t count;
  ncclDataType_t type;
  ncclRedOp_t op = ncclSum;
  int root = 0;

  bool sums() const { return kind != Kind::kBroadcast && kind != Kind::kAllGather; }
  size_t part_bytes() const { return count * (type == ncclFloat32 ? 4 : 2); }
  size_t send_bytes(const Exchange& e) const {
    if (kind == Kind::kBroadcast && e.rank() != root) return 0;
    return part_bytes() * (kind == Kind::kReduceScatter ? e.ranks() : 1);
  }
  size_t receive_bytes(const Exchange& e) const {
    if (kind == Kind::kReduce && e.rank() != root) return 0;
    return part_bytes() * (kind == Kind::kAllGather ? e.ranks() : 1);
  }
};

void check_arguments(const Collective& c, const Exchange& e) {
  const bool narrow = c.type == ncclBfloat16 || c.type == ncclFloat16;
  require(c.op == ncclSum && (c.type == ncclFloat32 || (narrow && !c.sums())), ncclInvalidArgument,
          "only sums of fp32, and copies of fp32, bf16 and fp16, are modelled");
  require(0 <= c.root && c.root < e.ranks(), ncclInvalidArgument, "there is no rank {}", c.root);

  const uint64_t send = address_of(c.send);
  const uint64_t receive = address_of(c.receive);
  for (const auto& [address, bytes] :
       {std::pair(send, c.send_bytes(e)), {receive, c.receive_bytes(e)}}) {
    require(bytes == 0 ||
                (heap::is_device_address(address) && heap::nearest(address).holds(address, bytes)),
            ncclInvalidArgument, "{} bytes at {:#x} are not within one allocation on the device",
            bytes, address);
  }
  if (std::max(send, receive) >= std::min(send + c.send_bytes(e), receive + c.receive_bytes(e)))
    return;
  const size_t own = e.rank() * c.part_bytes();
  require(send + (c.kind == Kind::kReduceScatter ? own : 0) ==
              receive + (c.kind == Kind::kAllGather ? own : 0),
          ncclInvalidArgument,
          "the buffers overlap, but not at the offset that makes the call in place");
}

// On hardware a mismatch hangs, or mixes up the data.
void require_match(Exchange& e, const std::string& call) {
  const std::vector<std::string> calls = e.share(call);
  for (int other = 0; other < e.ranks(); ++other) {
    if (calls[other] != call)
      fail(fmt::format("rank {} is in {}, but rank {} in {}", e.rank(), call, other, calls[other]));
  }
}

void add_slots(const Exchange& e, std::byte* target, size_t bytes) {
  std::memcpy(target, e.slot(0), bytes);
  auto* sums = reinterpret_cast<float*>(target);
  for (int other = 1; other < e.ranks(); ++other) {
    const auto* terms = reinterpret_cast<const float*>(e.slot(other));
    for (size_t i = 0; i < bytes / sizeof(float); ++i) sums[i] += terms[i];
  }
}

// A broadcast or a gather in place leaves the sender's own part alone, for other streams to read.
std::byte* claim_target(Job& job, const Collective& c, const Exchange& e) {
  const uint64_t begin = address_of(c.receive);
  const uint64_t end = begin + c.receive_bytes(e);
  if (begin == end) return nullptr;
  const uint64_t send = address_of(c.send);
  if (c.sums() || c.send_bytes(e) == 0 || send < begin || send >= end) {
    return job.write(begin, end - begin);
  }
  const uint64_t rest = send + c.send_bytes(e);
  if (rest < end) job.write(rest, end - rest);
  return job.write(begin, send - begin);
}

void perform(const Collective& c, Exchange& e) {
  Job job(c.name);
  const std::byte* send =
      c.send_bytes(e) > 0 ? job.read(address_of(c.send), c.send_bytes(e)) : nullptr;
  std::byte* receive = claim_target(job, c, e);
  job.finish({});
  const size_t part = c.part_bytes();
  const bool scatters = c.kind == Kind::kReduceScatter;

  for (int target = 0; target < (scatters ? e.ranks() : 1); ++target) {
    for (size_t done = 0; done < part; done += Exchange::kSlotBytes) {
      const size_t bytes = std::min(Exchange::kSlotBytes, part - done);
      e.post(send ? std::span(send + target * part + done, bytes) : std::span<const std::byte>());
      if (!receive || (scatters && target != e.rank())) continue;
      if (c.sums()) {
        add_slots(e, receive + done, bytes);
      } else if (c.kind == Kind::kBroadcast) {
        std::memcpy(receive + done, e.slot(c.root), bytes);
      } else {
        for (int other = 0; other < e.ranks(); ++other)
          std::memcpy(receive + other * part + done, e.slot(other), bytes);
      }
    }
  }
}

ncclResult_t queue(const Collective& c, ncclComm_t comm, cudaStream_t stream) {
  return nccl_call(c.name, [&] {
    const std::shared_ptr<Exchange> exchange = Communicators::get(comm);
    check_arguments(c, *exchange);
    check_launch(ncclUnhandledCudaError, c.name, [&] {
      const std::string call =
          fmt::format("{}(count {}, type {}, root {}){}", c.name, c.count, static_cast<int>(c.type),
                      c.root, stream_of(stream).capture ? " from a graph" : "");
      enqueue(stream, [c, exchange, call] {
        require_match(*exchange, call);
        perform(c, *exchange);
      });
    });
  });
}

}  // namespace
}  // namespace gpusim

using namespace gpusim;

ncclResult_t ncclReduce(const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
  return queue({__func__, Kind::kReduce, sendbuff, recvbuff, count, datatype, op, root}, comm,
               stream);
}

ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
  return queue({__func__, Kind::kAllReduce, sendbuff, recvbuff, count, datatype, op}, comm, stream);
}

ncclResult_t ncclReduceScatter(const void* sendbuff, void* recvbuff, size_t recvcount,
                               ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                               cudaStream_t stream) {
  return queue({__func__, Kind::kReduceScatter, sendbuff, recvbuff, recvcount, datatype, op}, comm,
               stream);
}

ncclResult_t ncclBroadcast(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, int root, ncclComm_t comm,
                           cudaStream_t stream) {
  return queue({__func__, Kind::kBroadcast, sendbuff, recvbuff, count, datatype, ncclSum, root},
               comm, stream);
}

ncclResult_t ncclAllGather(const void* sendbuff, void* recvbuff, size_t sendcount,
                           ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream) {
  return queue({__func__, Kind::kAllGather, sendbuff, recvbuff, sendcount, datatype}, comm, stream);
}
