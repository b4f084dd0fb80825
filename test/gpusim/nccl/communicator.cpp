// Making and ending communicators, each of one rank in each process.
#include "test/gpusim/nccl/communicator.h"

#include "test/gpusim/cudart/api.h"
#include "test/gpusim/cudart/device.h"

namespace gpusim {
namespace {

std::string& last_error() {
  static std::string text;
  return text;
}

}  // namespace

ncclResult_t nccl_call(std::string_view name, const std::function<void()>& body) {
  return locked_call<ncclResult_t>(name, [&] {
    try {
      body();
    } catch (const Refusal<ncclResult_t>& refusal) {
      last_error() = refusal.why;
      throw;
    }
  });
}

}  // namespace gpusim

using namespace gpusim;

ncclResult_t ncclGetUniqueId(ncclUniqueId* uniqueId) {
  return nccl_call(__func__, [&] { *uniqueId = Exchange::create(); });
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int nranks, ncclUniqueId commId, int rank) {
  return nccl_call(__func__, [&] {
    const auto exchange = std::make_shared<Exchange>(commId, rank, nranks);
    for (const std::string& count : exchange->share(std::to_string(nranks))) {
      require(count == std::to_string(nranks), ncclInvalidUsage, "another rank counts {} ranks",
              count);
    }
    const std::vector<std::string> gpus = exchange->share(std::to_string(physical_device()));
    for (int one = 0; one < nranks; ++one) {
      for (int other = 0; other < one; ++other) {
        require(gpus[one] != gpus[other], ncclInvalidUsage, "ranks {} and {} are both on GPU {}",
                other, one, gpus[one]);
      }
    }
    *comm = Communicators::create(exchange);
  });
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  return nccl_call(__func__, [&] {
    if (Communicators::get(comm).use_count() > 1) {
      fail(
          "ncclCommDestroy would wait for ever: a graph or unfinished work still uses the "
          "communicator");
    }
    Communicators::destroy(comm);
  });
}

// Without the lock, because it is for a thread that watches while another waits. Nothing fails
// later here: a peer's death is a hang, as it often is on hardware.
ncclResult_t ncclCommGetAsyncError(ncclComm_t, ncclResult_t* asyncError) {
  return *asyncError = ncclSuccess;
}

const char* ncclGetLastError(ncclComm_t) { return last_error().c_str(); }

const char* ncclGetErrorString(ncclResult_t result) {
  switch (result) {
    case ncclSuccess:
      return "no error";
    case ncclInvalidArgument:
      return "invalid argument";
    case ncclInvalidUsage:
      return "invalid usage";
    default:
      return "system or CUDA error";
  }
}
