#include "test/gpusim/cudart/stream.h"
#include "test/gpusim/core/immortal.h"

#include <utility>

namespace gpusim {
namespace {

struct Device {
  Stream default_stream;
  Tasks orphans;  // left by destroyed streams
};

Device& device() { return immortal<Device>(); }

void append(Tasks& to, const Tasks& more) { to.insert(to.end(), more.begin(), more.end()); }

// Everything that the next task on a stream must wait for.
Tasks predecessors(cudaStream_t handle) {
  Stream& stream = stream_of(handle);
  Tasks tasks = stream.frontier();
  if (stream.blocking && !stream.capture) append(tasks, device().default_stream.latest);
  if (is_default(handle)) {
    for (const auto& [other_handle, other] : Streams::all()) {
      if (!other.blocking) continue;
      if (other.capture) {
        other.capture->spoil(cudaErrorStreamCaptureImplicit,
                             "the default stream would wait for a stream that is capturing");
      }
      append(tasks, other.latest);
    }
  }
  return tasks;
}

}  // namespace

void Capture::spoil(cudaError_t error, std::string_view why) {
  spoiled = true;
  refuse(error, "{}", why);
}

bool is_default(cudaStream_t handle) { return handle == nullptr || handle == cudaStreamLegacy; }

Stream& stream_of(cudaStream_t handle) {
  return is_default(handle) ? device().default_stream : Streams::get(handle);
}

void enqueue(cudaStream_t handle, Work work) {
  Stream& stream = stream_of(handle);
  require(!stream.capture || !stream.capture->spoiled, cudaErrorStreamCaptureInvalidated,
          "an earlier error spoiled this stream's capture");
  const StreamId id = is_default(handle) ? 0 : reinterpret_cast<StreamId>(handle);
  const auto task = make_task(std::move(work), id, predecessors(handle), stream.capture != nullptr);
  stream.frontier() = {task};
  if (stream.capture) stream.capture->tasks.push_back(task);
}

void synchronize(cudaStream_t handle) {
  if (const auto& capture = stream_of(handle).capture) {
    capture->spoil(cudaErrorStreamCaptureUnsupported, "the stream is capturing");
  }
  finish(predecessors(handle));
}

void synchronize_device() {
  Tasks all = device().default_stream.latest;
  for (const auto& [handle, stream] : Streams::all()) {
    if (stream.capture) {
      stream.capture->spoil(cudaErrorStreamCaptureUnsupported, "a stream is capturing");
    }
    append(all, stream.latest);
  }
  append(all, std::exchange(device().orphans, {}));
  finish(all);
}

void require_no_capture() {
  for (const auto& [handle, stream] : Streams::all()) {
    Capture* capture = stream.capture.get();
    if (!capture || capture->mode == cudaStreamCaptureModeRelaxed) continue;
    if (capture->mode == cudaStreamCaptureModeGlobal ||
        capture->thread == std::this_thread::get_id()) {
      capture->spoil(cudaErrorStreamCaptureUnsupported, "a stream is capturing");
    }
  }
}

}  // namespace gpusim

using namespace gpusim;

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return runtime_call(__func__, [&] {
    require(flags <= cudaStreamNonBlocking, cudaErrorInvalidValue, "unknown flags {:#x}", flags);
    out(stream) = Streams::create({.blocking = flags == cudaStreamDefault});
  });
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int) {
  return cudaStreamCreateWithFlags(stream, flags);
}

// Priorities change only timing, so there is one.
cudaError_t cudaDeviceGetStreamPriorityRange(int* leastPriority, int* greatestPriority) {
  for (int* priority : {leastPriority, greatestPriority}) {
    if (priority) *priority = 0;
  }
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    const Stream& ending = Streams::get(stream);
    append(ending.blocking ? device().default_stream.latest : device().orphans, ending.latest);
    Streams::destroy(stream);
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    require_no_capture();
    synchronize(stream);
  });
}

cudaError_t cudaDeviceSynchronize() { return runtime_call(__func__, synchronize_device); }

// It finds the stream idle, because it waits.
cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

// Programs call it as they end. Their memory and streams stay valid.
cudaError_t cudaDeviceReset() { return cudaDeviceSynchronize(); }
