// Capturing and launching graphs. A graph is its work, in one order that its edges allow.
#include "test/gpusim/cudart/stream.h"

namespace gpusim {
namespace {

using Graph = std::shared_ptr<const std::vector<Step>>;
using Graphs = Handles<cudaGraph_t, Graph, cudaErrorInvalidValue>;
using Executables = Handles<cudaGraphExec_t, Graph, cudaErrorInvalidValue>;

Graph end_capture(cudaStream_t handle) {
  const auto capture = stream_of(handle).capture;
  require(capture != nullptr, cudaErrorIllegalState, "the stream is not capturing");
  if (capture->origin != handle) {
    capture->spoil(cudaErrorStreamCaptureUnmatched, "the capture began in another stream");
  }
  require(capture->mode == cudaStreamCaptureModeRelaxed ||
              capture->thread == std::this_thread::get_id(),
          cudaErrorStreamCaptureWrongThread, "the capture began in another thread");

  std::vector<Step> steps = take_steps(stream_of(handle).latest_captured);
  capture->ended = true;
  for (auto& [other_handle, stream] : Streams::all()) {
    if (stream.capture != capture) continue;
    stream.capture.reset();
    stream.latest_captured.clear();
  }
  require(!capture->spoiled, cudaErrorStreamCaptureInvalidated, "an earlier error spoiled it");
  require(finished(capture->tasks), cudaErrorStreamCaptureUnjoined,
          "work on another stream was not joined back");
  return std::make_shared<std::vector<Step>>(std::move(steps));
}

}  // namespace
}  // namespace gpusim

using namespace gpusim;

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return runtime_call(__func__, [&] {
    require(!is_default(stream), cudaErrorStreamCaptureUnsupported,
            "the default stream cannot capture");
    auto& capture = stream_of(stream).capture;
    require(!capture, cudaErrorIllegalState, "the stream is capturing already");
    capture = std::make_shared<Capture>(Capture{stream, mode});
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return runtime_call(__func__, [&] {
    out(graph) = nullptr;
    *graph = Graphs::create(end_capture(stream));
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* pCaptureStatus) {
  return runtime_call(__func__, [&] {
    const auto& capture = stream_of(stream).capture;
    out(pCaptureStatus) = !capture           ? cudaStreamCaptureStatusNone
                          : capture->spoiled ? cudaStreamCaptureStatusInvalidated
                                             : cudaStreamCaptureStatusActive;
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* pGraphExec, cudaGraph_t graph,
                                 unsigned long long flags) {
  return runtime_call(__func__, [&] {
    require(flags == 0, cudaErrorInvalidValue, "unsupported flags {:#x}", flags);
    out(pGraphExec) = Executables::create(Graphs::get(graph));
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    if (const auto& capture = stream_of(stream).capture) {
      capture->spoil(cudaErrorStreamCaptureUnsupported, "the stream is capturing");
    }
    enqueue(stream, [graph = Executables::get(graphExec)] {
      Timeline nodes;
      for (const auto& [work, moment] : *graph) nodes.run(moment, work);
    });
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return runtime_call(__func__, [&] { Graphs::destroy(graph); });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
  return runtime_call(__func__, [&] { Executables::destroy(graphExec); });
}
