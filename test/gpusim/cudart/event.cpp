// Events: marks in a stream that the host, or another stream, can wait for.
#include <chrono>
#include <utility>

#include "test/gpusim/cudart/stream.h"

namespace gpusim {
namespace {

using Clock = std::chrono::steady_clock;

struct Event {
  bool timed = true;
  Tasks mark;  // empty until it is recorded
  std::shared_ptr<Clock::time_point> time;
  std::shared_ptr<Capture> capture;
  bool polled = false;
};

using Events = Handles<cudaEvent_t, Event, cudaErrorInvalidResourceHandle>;

// An event that the host may ask about.
Event& observable(cudaEvent_t handle) {
  Event& event = Events::get(handle);
  if (event.capture) event.capture->spoil(cudaErrorCapturedEvent, "the event belongs to a capture");
  require_no_capture();
  return event;
}

void wait_for(Stream& stream, const Event& event) {
  if (event.mark.empty()) return;
  if (stream.capture && !event.capture) {
    stream.capture->spoil(cudaErrorStreamCaptureIsolation,
                          "the event was recorded outside this stream's capture");
  }
  if (event.capture && event.capture != stream.capture) {
    require(!event.capture->ended, cudaErrorCapturedEvent, "the event's capture has ended");
    if (stream.capture) {
      stream.capture->spoil(cudaErrorStreamCaptureMerge, "the event belongs to another capture");
    }
    stream.capture = event.capture;
  }
  stream.frontier().push_back(event.mark.front());
}

}  // namespace
}  // namespace gpusim

using namespace gpusim;

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return runtime_call(__func__, [&] {
    require((flags & ~(cudaEventBlockingSync | cudaEventDisableTiming)) == 0, cudaErrorInvalidValue,
            "unsupported flags {:#x}", flags);
    out(event) = Events::create({.timed = (flags & cudaEventDisableTiming) == 0});
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return runtime_call(__func__, [&] { Events::destroy(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecordWithFlags(event, stream, cudaEventRecordDefault);
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return runtime_call(__func__, [&] {
    Event& recorded = Events::get(event);
    if (flags != cudaEventRecordDefault) {
      require(flags == cudaEventRecordExternal && stream_of(stream).capture, cudaErrorInvalidValue,
              "the only flag is cudaEventRecordExternal, and that only during a capture");
      // A node of the graph. It records when it runs, so the host must have waited for the graph.
      return enqueue(stream, [event] {
        Event& node = Events::get(event);
        node = {node.timed, {}, std::make_shared<Clock::time_point>(Clock::now())};
      });
    }
    const auto time = std::make_shared<Clock::time_point>();
    enqueue(stream, [time] { *time = Clock::now(); });
    Stream& in = stream_of(stream);
    // In a graph a mark is no node, so nothing has to join it.
    if (in.capture) in.capture->tasks.pop_back();
    recorded = {recorded.timed, in.frontier(), time, in.capture};
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return runtime_call(__func__, [&] {
    require(flags == 0, cudaErrorInvalidValue, "unsupported flags {:#x}", flags);
    const Event& awaited = Events::get(event);
    if (awaited.capture && is_default(stream)) {
      awaited.capture->spoil(cudaErrorStreamCaptureImplicit, "the default stream cannot capture");
    }
    wait_for(stream_of(stream), awaited);
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return runtime_call(__func__, [&] { finish(observable(event).mark); });
}

// Unfinished work is "not ready" once, and done at the second asking, so that polling ends.
cudaError_t cudaEventQuery(cudaEvent_t event) {
  bool ready = true;
  const cudaError_t error = runtime_call(__func__, [&] {
    Event& queried = observable(event);
    if (std::exchange(queried.polled, true)) finish(queried.mark);
    ready = finished(queried.mark);
  });
  return ready ? error : cudaErrorNotReady;
}

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  return runtime_call(__func__, [&] {
    const auto time_of = [](const Event& event) {
      require(event.timed && event.time, cudaErrorInvalidResourceHandle,
              "an event has timing disabled, or was never recorded");
      require(finished(event.mark), cudaErrorNotReady, "nothing has waited for an event yet");
      return *event.time;
    };
    const auto elapsed = time_of(observable(end)) - time_of(observable(start));
    out(ms) = std::chrono::duration<float, std::milli>(elapsed).count();
  });
}
