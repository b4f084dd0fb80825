// The state of what threads wait on: barriers, mbarriers, and groups of asynchronous operations.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <map>

#include "test/gpusim/hazards/shared_history.h"

namespace gpusim {

// One use of a named barrier, or of the cluster's.
struct Gathering {
  Clock clock;
  uint32_t expected = 0;  // threads, or 0 for all that have not exited
  uint32_t arrived = 0;
  uint32_t ayes = 0;  // for bar.red
  uint32_t noes = 0;
  bool complete = false;
};

struct Mbarrier {
  // As an agent, it is at this time once initialised, and one later with each phase.
  static constexpr uint32_t kInitialisedTime = 1;

  Agent agent;
  int32_t expected;
  int32_t pending;
  int32_t bytes_owed = 0;  // negative when a copy lands before it is announced
  uint32_t phase = 0;
  Clock gathered;
  Clock completed;
  std::map<uint32_t, Use> remote_arrivals;  // the latest of each thread

  uint32_t end_of_phase() const { return kInitialisedTime + phase + 1; }
};

// One cp.async of a warp, issued and not yet waited for.
struct AsyncCopy {
  const Instruction* instruction;
  Mask lanes;
  uint32_t bytes;
  Lanes<std::byte*> to;
  Lanes<std::byte*> from;
  Lanes<uint32_t> source_bytes;
  Lanes<uint32_t> group;
};

// One thread's bulk stores. As an agent, its time is the number of groups that are over.
struct BulkStores {
  struct Unperformed {
    uint32_t group;
    std::function<void()> perform;
  };

  Agent agent = 0;
  uint32_t committed = 0;
  std::deque<Unperformed> unperformed;
};

// One warp's wgmmas, which as an agent count likewise.
struct WgmmaQueue {
  struct Commit {
    uint32_t time;    // of the warp's threads
    uint32_t issued;  // wgmmas so far
  };

  // Fences and groups are counted from the start of the block.
  struct RegisterState {
    uint32_t fences_before_write = 0;
    uint32_t fences_before_access = 0;
    uint32_t accumulates_in_group = 0;
    uint32_t read_in_group = 0;
    uint32_t columns = 0;  // of the wgmma that last accumulated in it
  };

  Agent agent = 0;
  uint32_t issued = 0;
  uint32_t fences = 0;
  uint32_t fences_before_wait = 0;
  uint32_t retired = 0;
  std::vector<Commit> commits;
  std::vector<RegisterState> registers;

  uint32_t open_group() const { return commits.size() + 1; }
};

}  // namespace gpusim
