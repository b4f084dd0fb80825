#include <cublasLt.h>

#include <algorithm>
#include <array>
#include <nvtx3/nvtx3.hpp>

#include "engine/device.h"
#include "engine/peers_cuda.h"
#include "kernels/core/cuda_status.h"
#include "kernels/core/error.h"

namespace dither {
namespace {

constexpr int kLeastCapability = 8;

using Stream = std::shared_ptr<CUstream_st>;
using Streams = std::array<Stream, 3>;

cudaStream_t pick(const Streams& streams, Queue queue) {
  return streams.at(static_cast<std::size_t>(queue)).get();
}

Stream make_stream() {
  cudaStream_t stream = nullptr;
  check_cuda("creating a stream", cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

class CudaEvent final : public Event {
 public:
  CudaEvent(Streams streams, const Peers* peers) : streams_(std::move(streams)), peers_(peers) {
    cudaEvent_t event = nullptr;
    // A waiting host sleeps, and leaves its core to the loader.
    check_cuda("creating an event", cudaEventCreateWithFlags(&event, cudaEventBlockingSync));
    event_.reset(event, cudaEventDestroy);
  }
  void record(Queue queue) override {
    check_cuda("recording an event", cudaEventRecord(event_.get(), pick(streams_, queue)));
  }
  void stamp() override {
    cudaStream_t stream = pick(streams_, Queue::compute);
    cudaStreamCaptureStatus status{};
    check_cuda("recording an event", cudaStreamIsCapturing(stream, &status));
    // An ordinary record would leave only an edge in the graph. The flag is invalid outside one.
    const unsigned flags =
        status == cudaStreamCaptureStatusNone ? cudaEventRecordDefault : cudaEventRecordExternal;
    check_cuda("recording an event", cudaEventRecordWithFlags(event_.get(), stream, flags));
  }
  void hold_back(Queue queue) override {
    check_cuda("ordering streams", cudaStreamWaitEvent(pick(streams_, queue), event_.get()));
  }
  void wait() override {
    if (peers_ != nullptr) return peers_->wait_for(event_.get());
    check_cuda("running on the GPU", cudaEventSynchronize(event_.get()));
  }
  double seconds_since(const Event& earlier) const override {
    float milliseconds = 0;
    cudaEvent_t start = static_cast<const CudaEvent&>(earlier).event_.get();
    check_cuda("timing", cudaEventElapsedTime(&milliseconds, start, event_.get()));
    return milliseconds / 1e3;
  }

 private:
  Streams streams_;
  const Peers* peers_;
  std::shared_ptr<CUevent_st> event_;
};

class CudaDevice final : public Device {
 public:
  CudaDevice(const cudaDeviceProp& properties, const Membership& membership)
      : name_(properties.name),
        cache_bytes_(properties.l2CacheSize),
        ranks_(membership.ranks),
        streams_{make_stream(), make_stream(), make_stream()},
        workspace_(allocate(Cuda::kWorkspaceBytes)) {
    cublasLtHandle_t handle = nullptr;
    const cublasStatus_t status = cublasLtCreate(&handle);
    require(status == CUBLAS_STATUS_SUCCESS, "cuBLASLt: {}", cublasLtGetStatusString(status));
    blas_.reset(handle, [](cublasLtHandle_t owned) {
      if (!Peers::abandoned()) cublasLtDestroy(owned);
    });
    if (ranks_.networked)
      peers_ =
          std::make_unique<Peers>(membership, pick(streams_, Queue::network), workspace_.get());
  }

  Backend backend() const override { return Backend::cuda; }
  std::string name() const override { return name_; }
  Ranks ranks() const override { return ranks_; }
  Context context(Queue queue) const override {
    return Cuda{pick(streams_, queue), blas_.get(), workspace_.get(),
                peers_ ? peers_->get() : nullptr};
  }
  Index free_bytes() const override { return std::max<Index>(usage().free - kCudaReserve, 0); }
  Index used_bytes() const override { return usage().used; }
  Index cache_bytes() const override { return cache_bytes_; }

  Memory allocate(Index bytes) override {
    void* memory = nullptr;
    check_cuda("allocating GPU memory", cudaMalloc(&memory, bytes));
    return {static_cast<std::byte*>(memory), free_when_idle<cudaFree>};
  }
  Memory allocate_pinned(Index bytes) override {
    void* memory = nullptr;
    check_cuda("allocating pinned memory", cudaMallocHost(&memory, bytes));
    return {static_cast<std::byte*>(memory), free_when_idle<cudaFreeHost>};
  }
  void copy(void* target, const void* source, Index bytes, Queue queue) override {
    check_cuda("copying",
               cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, pick(streams_, queue)));
  }
  void clear(void* target, Index bytes) override {
    check_cuda("clearing", cudaMemsetAsync(target, 0, bytes, compute()));
  }
  std::unique_ptr<Event> make_event() override {
    return std::make_unique<CudaEvent>(streams_, peers_.get());
  }

  Work capture(Work work) override {
    // Relaxed, because cuBLASLt may load a kernel or allocate on a shape's first use.
    check_cuda("capturing", cudaStreamBeginCapture(compute(), cudaStreamCaptureModeRelaxed));
    try {
      work();
    } catch (...) {
      end_capture();
      throw;
    }
    const auto graph = end_capture();
    check_cuda("capturing", cudaGetLastError());
    cudaGraphExec_t raw = nullptr;
    check_cuda("building a graph", cudaGraphInstantiate(&raw, graph.get()));
    return
        [ready = std::shared_ptr<CUgraphExec_st>(raw, cudaGraphExecDestroy), stream = compute()] {
          check_cuda("launching a graph", cudaGraphLaunch(ready.get(), stream));
        };
  }

  void annotate(const char* name, const Work& work) override {
    const nvtx3::scoped_range range(name);
    work();
  }

 private:
  struct Usage {
    Index free, used;
  };
  static Usage usage() {
    std::size_t free = 0;
    std::size_t total = 0;
    check_cuda("asking for free memory", cudaMemGetInfo(&free, &total));
    return {static_cast<Index>(free), static_cast<Index>(total - free)};
  }

  // Queued work may still be using the memory, above all when an error unwinds the stack.
  template <auto kFree>
  static void free_when_idle(void* memory) {
    if (Peers::abandoned()) return;
    cudaDeviceSynchronize();
    kFree(memory);
  }

  cudaStream_t compute() const { return pick(streams_, Queue::compute); }

  std::unique_ptr<CUgraph_st, cudaError_t (*)(cudaGraph_t)> end_capture() {
    cudaGraph_t graph = nullptr;
    cudaStreamEndCapture(compute(), &graph);
    return {graph, cudaGraphDestroy};
  }

  std::string name_;
  Index cache_bytes_;
  Ranks ranks_;
  Streams streams_;
  Memory workspace_;
  std::shared_ptr<cublasLtContext> blas_;
  std::unique_ptr<Peers> peers_;
};

}  // namespace

std::vector<int> usable_gpus() {
  std::vector<int> numbers;
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) return numbers;
  for (int number = 0; number < count; ++number) {
    int major = 0;
    cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, number);
    if (major >= kLeastCapability) numbers.push_back(number);
  }
  return numbers;
}

std::unique_ptr<Device> open_cuda(const Membership& membership) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  require(status != cudaErrorInsufficientDriver,
          "no NVIDIA driver for CUDA 13 (version 580 or later) is installed");
  check_cuda("looking for a GPU", status);
  const bool isolated = count == 1 && membership.own_gpu_only;
  require(isolated || membership.ranks_here <= count, "this machine has {} ranks and only {} GPUs",
          membership.ranks_here, count);
  const int number = isolated ? 0 : membership.number_here;
  check_cuda("taking a GPU", cudaSetDevice(number));
  cudaDeviceProp properties{};
  check_cuda("looking for a GPU", cudaGetDeviceProperties(&properties, number));
  require(properties.major >= kLeastCapability,
          "{} has compute capability {}.{}, and the kernels need {}.0", properties.name,
          properties.major, properties.minor, kLeastCapability);
  return std::make_unique<CudaDevice>(properties, membership);
}

}  // namespace dither
