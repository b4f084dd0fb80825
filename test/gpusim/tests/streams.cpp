// Streams, events and graphs: a forgotten dependency is a fault, and captures have rules.
#include <thread>

#include "test/gpusim/tests/support.h"

namespace gpusim::test {
namespace {

// A byte goes from `source`, on the stream `producer`, to `result`, on the stream `consumer`.
struct Relay {
  Relay() {
    REQUIRE_OK(cudaStreamCreateWithFlags(&producer, cudaStreamNonBlocking));
    REQUIRE_OK(cudaStreamCreateWithFlags(&consumer, cudaStreamNonBlocking));
    REQUIRE_OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    REQUIRE_OK(cudaMallocHost(&source, 1));
    REQUIRE_OK(cudaMallocHost(&result, 1));
    *source = 1;
    *result = 0;
  }

  ~Relay() {
    cudaEventDestroy(event);
    for (cudaStream_t stream : {producer, consumer}) cudaStreamDestroy(stream);
    for (unsigned char* pinned : {source, result}) cudaFreeHost(pinned);
    cudaGetLastError();
  }

  cudaError_t produce() const {
    return cudaMemcpyAsync(device.get(), source, 1, cudaMemcpyDefault, producer);
  }
  cudaError_t consume() const {
    return cudaMemcpyAsync(result, device.get(), 1, cudaMemcpyDefault, consumer);
  }
  void order(cudaStream_t first, cudaStream_t second) const {
    REQUIRE_OK(cudaEventRecord(event, first));
    REQUIRE_OK(cudaStreamWaitEvent(second, event));
  }
  void issue(bool ordered) const {
    REQUIRE_OK(produce());
    if (ordered) order(producer, consumer);
    REQUIRE_OK(consume());
  }

  void begin(cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) const {
    REQUIRE_OK(cudaStreamBeginCapture(producer, mode));
  }
  cudaError_t end() { return cudaStreamEndCapture(producer, &graph); }

  Buffer<unsigned char> device{1};
  cudaStream_t producer = nullptr;
  cudaStream_t consumer = nullptr;
  cudaEvent_t event = nullptr;
  cudaGraph_t graph = nullptr;
  unsigned char* source = nullptr;
  unsigned char* result = nullptr;
};

TEST_CASE_METHOD(Relay, "streams are ordered only by events", "[streams]") {
  issue(true);
  CHECK(*result == 0);
  REQUIRE_OK(cudaStreamSynchronize(consumer));
  CHECK(*result == 1);
  require_fault({"race between streams", "a copy"}, [&] { issue(false); });
}

TEST_CASE_METHOD(Relay, "pinned memory is read when the copy runs", "[streams]") {
  const bool waits = GENERATE(true, false);
  issue(true);
  if (waits) REQUIRE_OK(cudaEventSynchronize(event));
  *source = 2;
  REQUIRE_OK(cudaDeviceSynchronize());
  CHECK(*result == (waits ? 1 : 2));
}

TEST_CASE_METHOD(Relay, "pageable memory is staged at once", "[streams]") {
  unsigned char pageable = 3;
  REQUIRE_OK(cudaMemcpyAsync(device.get(), &pageable, 1, cudaMemcpyHostToDevice, consumer));
  pageable = 4;
  REQUIRE_OK(cudaMemcpyAsync(&pageable, device.get(), 1, cudaMemcpyDeviceToHost, consumer));
  CHECK(pageable == 3);
}

TEST_CASE("the default stream waits only for blocking streams", "[streams]") {
  const Buffer<unsigned char> device(1);
  cudaStream_t stream = nullptr;
  const auto fill_and_read = [&](unsigned flags) {
    REQUIRE_OK(cudaStreamCreateWithFlags(&stream, flags));
    REQUIRE_OK(cudaMemsetAsync(device.get(), 5, 1, stream));
    return device.read()[0];
  };
  require_fault({"race between streams", "a fill"}, [&] { fill_and_read(cudaStreamNonBlocking); });
  CHECK(fill_and_read(cudaStreamDefault) == 5);

  REQUIRE_OK(cudaMemsetAsync(device.get(), 6, 1, stream));
  REQUIRE_OK(cudaStreamDestroy(stream));
  CHECK(cudaStreamSynchronize(stream) == cudaErrorInvalidResourceHandle);
  CHECK(cudaGetLastError() == cudaErrorInvalidResourceHandle);
  REQUIRE_OK(cudaDeviceSynchronize());
  CHECK(device.read()[0] == 6);
}

TEST_CASE_METHOD(Relay, "events can be polled and timed", "[streams]") {
  cudaEvent_t timed = nullptr;
  REQUIRE_OK(cudaEventCreate(&timed));
  float ms = -1;
  CHECK(cudaEventElapsedTime(&ms, timed, timed) == cudaErrorInvalidResourceHandle);
  issue(true);
  REQUIRE_OK(cudaEventRecord(timed, consumer));
  CHECK(cudaEventElapsedTime(&ms, timed, timed) == cudaErrorNotReady);
  CHECK(cudaEventQuery(timed) == cudaErrorNotReady);
  REQUIRE_OK(cudaEventQuery(timed));
  CHECK(*result == 1);
  REQUIRE_OK(cudaEventElapsedTime(&ms, timed, timed));
  CHECK(ms == 0);
  CHECK(cudaEventElapsedTime(&ms, event, timed) == cudaErrorInvalidResourceHandle);
  REQUIRE_OK(cudaEventDestroy(timed));
}

TEST_CASE_METHOD(Relay, "memory calls check their arguments", "[streams]") {
  CHECK(cudaMemcpy(device.get(), source, 2, cudaMemcpyDefault) == cudaErrorInvalidValue);
  CHECK(cudaMemcpy(device.get(), source, 1, cudaMemcpyDeviceToHost) == cudaErrorInvalidValue);
  CHECK(cudaMemsetAsync(device.get() + 1, 0, 1) == cudaErrorInvalidValue);
  CHECK(cudaFree(source) == cudaErrorInvalidValue);
  size_t free = 0;
  size_t total = 0;
  REQUIRE_OK(cudaMemGetInfo(&free, &total));
  CHECK(free < total);
  void* too_much = nullptr;
  CHECK(cudaMalloc(&too_much, free + 1) == cudaErrorMemoryAllocation);
}

TEST_CASE_METHOD(Relay, "a graph can time its parts only with external events", "[streams]") {
  const unsigned flags = GENERATE(cudaEventRecordExternal, cudaEventRecordDefault);
  cudaEvent_t mark = nullptr;
  REQUIRE_OK(cudaEventCreate(&mark));
  CHECK(cudaEventRecordWithFlags(mark, producer, cudaEventRecordExternal) == cudaErrorInvalidValue);

  begin();
  cudaStreamCaptureStatus status{};
  REQUIRE_OK(cudaStreamIsCapturing(producer, &status));
  CHECK(status == cudaStreamCaptureStatusActive);
  REQUIRE_OK(cudaEventRecordWithFlags(mark, producer, flags));
  REQUIRE_OK(end());
  cudaGraphExec_t executable = nullptr;
  REQUIRE_OK(cudaGraphInstantiate(&executable, graph));
  REQUIRE_OK(cudaGraphLaunch(executable, producer));
  REQUIRE_OK(cudaStreamSynchronize(producer));
  float milliseconds = 0;
  CHECK((cudaEventElapsedTime(&milliseconds, mark, mark) == cudaSuccess) ==
        (flags == cudaEventRecordExternal));
  REQUIRE_OK(cudaGraphExecDestroy(executable));
  REQUIRE_OK(cudaGraphDestroy(graph));
  REQUIRE_OK(cudaEventDestroy(mark));
}

TEST_CASE_METHOD(Relay, "a graph keeps the edges that were captured, and no others", "[streams]") {
  const bool ordered = GENERATE(true, false);
  begin();
  order(producer, consumer);
  issue(ordered);
  order(consumer, producer);
  REQUIRE_OK(end());
  cudaGraphExec_t executable = nullptr;
  REQUIRE_OK(cudaGraphInstantiate(&executable, graph));
  REQUIRE_OK(cudaGraphDestroy(graph));
  REQUIRE_OK(cudaDeviceSynchronize());
  CHECK(*result == 0);

  const auto relay = [&](unsigned char value) {
    *source = value;
    REQUIRE_OK(cudaGraphLaunch(executable, producer));
    REQUIRE_OK(cudaStreamSynchronize(producer));
    return *result;
  };
  if (ordered) {
    CHECK(relay(7) == 7);
    CHECK(relay(8) == 8);
    require_fault({"race between streams"}, [&] {
      cudaGraphLaunch(executable, producer);
      consume();
    });
  } else {
    require_fault({"race between streams"}, [&] { relay(7); });
  }
  REQUIRE_OK(cudaGraphExecDestroy(executable));
}

TEST_CASE_METHOD(Relay, "a forbidden call spoils a capture", "[streams]") {
  const auto spoils = [&](cudaError_t expected, const std::function<cudaError_t()>& call) {
    REQUIRE_OK(cudaEventRecord(event, consumer));
    begin();
    REQUIRE_OK(produce());
    CHECK(call() == expected);
    CHECK(produce() == cudaErrorStreamCaptureInvalidated);
    CHECK(end() == cudaErrorStreamCaptureInvalidated);
    CHECK(graph == nullptr);
  };
  void* memory = nullptr;
  spoils(cudaErrorStreamCaptureUnsupported, [&] { return cudaStreamSynchronize(producer); });
  spoils(cudaErrorStreamCaptureUnsupported, cudaDeviceSynchronize);
  spoils(cudaErrorStreamCaptureUnsupported, [&] { return cudaMalloc(&memory, 1); });
  spoils(cudaErrorStreamCaptureUnsupported, [&] { return cudaFree(device.get()); });
  spoils(cudaErrorStreamCaptureIsolation, [&] { return cudaStreamWaitEvent(producer, event); });
  spoils(cudaErrorCapturedEvent, [&] {
    cudaEventRecord(event, producer);
    return cudaEventSynchronize(event);
  });
}

TEST_CASE_METHOD(Relay, "a capture's mode says which threads may allocate", "[streams]") {
  const auto mode = GENERATE(cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal);
  begin(mode);
  void* memory = nullptr;
  cudaError_t error = cudaSuccess;
  std::thread([&] { error = cudaMalloc(&memory, 1); }).join();
  CHECK((error == cudaSuccess) == (mode == cudaStreamCaptureModeThreadLocal));
  CHECK((end() == cudaSuccess) == (error == cudaSuccess));
  REQUIRE_OK(cudaFree(memory));
}

TEST_CASE_METHOD(Relay, "a capture begins once, and ends joined", "[streams]") {
  CHECK(end() == cudaErrorIllegalState);
  CHECK(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal) ==
        cudaErrorStreamCaptureUnsupported);
  begin();
  CHECK(cudaStreamBeginCapture(producer, cudaStreamCaptureModeGlobal) == cudaErrorIllegalState);
  issue(true);
  CHECK(end() == cudaErrorStreamCaptureUnjoined);
}

}  // namespace
}  // namespace gpusim::test
