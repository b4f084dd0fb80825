// Each rank is a child process. These run under `gpusim --gpus 3`.
#include <nccl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/gpusim/tests/support.h"

namespace gpusim::test {
namespace {

constexpr int kRanks = 3;
constexpr size_t kCount = 300'000;  // more than passes at a time

// Its buffer holds (rank + 1) · i at place i.
struct Rank {
  int number;
  ncclComm_t comm = nullptr;
  float* data = nullptr;

  // Whether `count` places from `first` on hold factor · i.
  bool holds(float factor, size_t first = 0, size_t count = kCount) const {
    std::vector<float> values(kRanks * kCount);
    cudaMemcpy(values.data(), data, values.size() * sizeof(float), cudaMemcpyDeviceToHost);
    for (size_t i = first; i < first + count; ++i) {
      if (values[i] != factor * static_cast<float>(i)) return false;
    }
    return true;
  }
};

struct Outcome {
  int successes = 0;
  std::string output;

  bool says(const char* phrase) const { return output.find(phrase) != std::string::npos; }
};

Outcome on_each_rank(const std::function<bool(const Rank&)>& body, int gpus = kRanks) {
  ncclUniqueId id;
  REQUIRE(ncclGetUniqueId(&id) == ncclSuccess);
  const auto child = [&](Rank rank) {
    cudaSetDevice(rank.number % gpus);
    if (ncclCommInitRank(&rank.comm, kRanks, id, rank.number) != ncclSuccess) return false;
    const Buffer buffer(tabulate(kRanks * kCount,
                                 [&](int i) { return static_cast<float>((rank.number + 1) * i); }));
    rank.data = buffer.get();
    return body(rank);
  };
  Outcome outcome;
  outcome.output = stderr_of([&] {
    std::fflush(nullptr);
    for (int number = 0; number < kRanks; ++number) {
      if (fork() == 0) std::_Exit(child({number}) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    for (int status = 0; wait(&status) > 0;) outcome.successes += status == 0;
  });
  return outcome;
}

TEST_CASE("the collectives give what NCCL's manual says", "[nccl]") {
  const std::vector<std::function<bool(const Rank&)>> bodies{
      [](const Rank& r) {
        ncclAllReduce(r.data, r.data, kCount, ncclFloat32, ncclSum, r.comm, nullptr);
        return r.holds(6) && ncclCommDestroy(r.comm) == ncclSuccess;
      },
      [](const Rank& r) {
        ncclReduce(r.data, r.data, kCount, ncclFloat32, ncclSum, 1, r.comm, nullptr);
        return r.holds(static_cast<float>(r.number == 1 ? 6 : r.number + 1));
      },
      [](const Rank& r) {
        ncclBroadcast(r.data, r.data, 2 * kCount, ncclBfloat16, 2, r.comm, nullptr);
        return r.holds(3) && r.holds(static_cast<float>(r.number + 1), kCount);
      },
      [](const Rank& r) {
        ncclReduceScatter(r.data, r.data + r.number * kCount, kCount, ncclFloat32, ncclSum, r.comm,
                          nullptr);
        return r.holds(6, r.number * kCount);
      },
      [](const Rank& r) {
        ncclAllGather(r.data + r.number * kCount, r.data, kCount, ncclFloat32, r.comm, nullptr);
        return r.holds(1) && r.holds(2, kCount) && r.holds(3, 2 * kCount);
      }};
  for (const auto& body : bodies) CHECK(on_each_rank(body).successes == kRanks);
}

TEST_CASE("ranks that differ in a count, a root or the order are a fault", "[nccl]") {
  const int fault = GENERATE(0, 1, 2);
  const Outcome outcome = on_each_rank([&](const Rank& r) {
    const int own = r.number == 2 ? fault : -1;
    if (own == 2) ncclAllReduce(r.data, r.data, 8, ncclFloat32, ncclSum, r.comm, nullptr);
    ncclReduce(r.data, r.data, own == 0 ? 9 : 8, ncclFloat32, ncclSum, own == 1 ? 1 : 0, r.comm,
               nullptr);
    if (own != 2) ncclAllReduce(r.data, r.data, 8, ncclFloat32, ncclSum, r.comm, nullptr);
    return cudaDeviceSynchronize() == cudaSuccess;
  });
  CHECK(outcome.successes == 0);
  CHECK(outcome.says("rank 0 is in ncclReduce(count 8, type 7, root 0), but rank 2 in "));
}

TEST_CASE("a collective is ordered with other streams, and sends what was written", "[nccl]") {
  const auto overlap = [](size_t first_cleared) {
    return on_each_rank([=](const Rank& r) {
      cudaStream_t beside = nullptr;
      cudaStreamCreateWithFlags(&beside, cudaStreamNonBlocking);
      ncclAllReduce(r.data, r.data, 8, ncclFloat32, ncclSum, r.comm, beside);
      cudaMemsetAsync(r.data + first_cleared, 0, sizeof(float));
      return cudaDeviceSynchronize() == cudaSuccess;
    });
  };
  CHECK(overlap(8).successes == kRanks);
  CHECK(overlap(7).says("with the write by ncclAllReduce"));
  // Only the root may read its buffer during a broadcast in place.
  CHECK(on_each_rank([](const Rank& r) {
          cudaStream_t beside = nullptr;
          cudaStreamCreateWithFlags(&beside, cudaStreamNonBlocking);
          ncclBroadcast(r.data, r.data, 8, ncclFloat32, 0, r.comm, beside);
          cudaMemcpyAsync(r.data + 8, r.data, 8 * sizeof(float), cudaMemcpyDefault);
          return cudaDeviceSynchronize() == cudaSuccess;
        }).successes == 1);
  CHECK(on_each_rank([](const Rank& r) {
          const Buffer<float> fresh(8);
          ncclAllReduce(fresh.get(), r.data, 8, ncclFloat32, ncclSum, r.comm, nullptr);
          return true;
        }).says("uninitialised global read"));
}

TEST_CASE("wrong offsets, overruns and a shared GPU are refused", "[nccl]") {
  CHECK(on_each_rank([](const Rank& r) {
          float* neighbours = r.data + (r.number + 1) % kRanks * kCount;
          return ncclAllGather(neighbours, r.data, kCount, ncclFloat32, r.comm, nullptr) ==
                     ncclInvalidArgument &&
                 ncclReduceScatter(r.data, neighbours, kCount, ncclFloat32, ncclSum, r.comm,
                                   nullptr) == ncclInvalidArgument &&
                 ncclAllReduce(r.data, r.data + 1, kCount, ncclFloat32, ncclSum, r.comm, nullptr) ==
                     ncclInvalidArgument &&
                 ncclAllReduce(r.data, r.data, 4 * kCount, ncclFloat32, ncclSum, r.comm, nullptr) ==
                     ncclInvalidArgument &&
                 cudaSetDevice((r.number + 1) % kRanks) == cudaErrorNotSupported &&
                 cudaSetDevice(kRanks) == cudaErrorInvalidDevice;
        }).successes == kRanks);
  CHECK(on_each_rank([](const Rank&) { return true; }, 2).says("ranks 0 and 2 are both on GPU 0"));
  CHECK(on_each_rank([](const Rank& r) {
          ncclAllReduce(r.data, r.data, 8, ncclFloat32, ncclSum, r.comm, nullptr);
          return ncclCommDestroy(r.comm) == ncclSuccess;
        }).says("would wait for ever"));
}

}  // namespace
}  // namespace gpusim::test
