// What happens before what, among the threads of a cluster: vector clocks.
//
// An agent is anything whose accesses are numbered in time. A thread is three: its writes, its
// reads, and its writes as far as a proxy fence has followed them. Each mbarrier is one, and so is
// each queue of bulk stores or of wgmmas. An access is ordered before a thread if that thread's
// clock has reached the access's time for its agent.
#pragma once

#include <algorithm>
#include <vector>

#include "test/gpusim/machine/lanes.h"

namespace gpusim {

using Agent = uint32_t;

inline constexpr uint32_t kAgentsPerThread = 3;

// The time of an access that has begun and not ended. No clock reaches it.
inline constexpr uint32_t kUnfinished = UINT32_MAX;

class Clock {
 public:
  uint32_t operator[](Agent agent) const { return agent < times_.size() ? times_[agent] : 0; }
  bool operator==(const Clock&) const = default;
  bool empty() const { return times_.empty(); }

  void raise(Agent agent, uint32_t time);
  void raise_lanes(Agent first, Mask lanes, uint32_t time);
  void raise_to_others(Agent first, Agent others, uint32_t count);
  void join(const Clock& other);
  void clear() { times_.clear(); }

 private:
  void cover(size_t agents) { times_.resize(std::max(times_.size(), agents)); }

  std::vector<uint32_t> times_;
};

// The clocks of one warp's threads. Lanes that know the same share one.
class Knowledge {
 public:
  // `threads` is the cluster's count, in whole warps. With none, nothing is tracked.
  void reset(uint32_t first_thread, uint32_t threads);

  // The agents of lane 0. Those of the other lanes follow.
  Agent writer() const { return first_thread_; }
  Agent reader() const { return first_thread_ + threads_; }
  Agent fenced(Agent writer) const { return writer + 2 * threads_; }

  uint32_t now() const { return now_; }
  uint32_t tick() { return now_++; }

  // The latest time of an agent that any of the lanes knows of.
  uint32_t latest(Mask lanes, Agent agent) const {
    uint32_t time = 0;
    for (const View& view : views_) {
      if (view.lanes & lanes) time = std::max(time, view.clock[agent]);
    }
    return time;
  }

  // Adds all that the lanes have done and know to a clock, or adds a clock to what they know.
  void release(Mask lanes, Clock& into);
  void acquire(Mask lanes, const Clock& from);
  void learn(Mask lanes, Agent agent, uint32_t time);

  // Shows the async proxy every write that the lanes know of.
  void fence_proxy(Mask lanes);

 private:
  struct View {
    Mask lanes;
    Clock clock;
  };

  template <class Change>
  void update(Mask lanes, const Change& change);

  std::vector<View> views_;
  uint32_t first_thread_ = 0;
  uint32_t threads_ = 0;
  uint32_t now_ = 1;
};

}  // namespace gpusim
