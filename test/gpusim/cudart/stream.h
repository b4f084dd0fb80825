// Streams, and the captures that divert their work into graphs.
#pragma once

#include <thread>

#include "test/gpusim/cudart/api.h"
#include "test/gpusim/cudart/handles.h"
#include "test/gpusim/cudart/task.h"

namespace gpusim {

struct Capture {
  cudaStream_t origin;
  cudaStreamCaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  Tasks tasks;
  bool spoiled = false;
  bool ended = false;

  // A call that a capture forbids both fails and spoils the capture.
  [[noreturn]] void spoil(cudaError_t error, std::string_view why);
};

struct Stream {
  bool blocking = false;  // whether it takes turns with the default stream
  Tasks latest;           // what its next task must wait for
  std::shared_ptr<Capture> capture;
  Tasks latest_captured;

  Tasks& frontier() { return capture ? latest_captured : latest; }
};

using Streams = Handles<cudaStream_t, Stream, cudaErrorInvalidResourceHandle>;

bool is_default(cudaStream_t handle);
Stream& stream_of(cudaStream_t handle);

// Queues work on a stream, or records it if the stream is capturing.
void enqueue(cudaStream_t handle, Work work);

void synchronize(cudaStream_t handle);
void synchronize_device();

// For calls that may not be made while a capture is under way, unless its mode allows them.
void require_no_capture();

}  // namespace gpusim
