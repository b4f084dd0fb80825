// The rules for shared memory. Each byte remembers its last write and the reads since. An access
// that conflicts with one of those must be ordered after it, whichever the schedule ran first.
#pragma once

#include <span>
#include <string>

#include "test/gpusim/hazards/knowledge.h"

namespace gpusim {

struct Block;
struct Instruction;
struct Warp;

// What carries an access out. The first three are the thread itself.
enum class Engine : uint8_t { kThread, kLdmatrix, kAtomic, kCpAsync, kBulkCopy, kWgmma, kMbarrier };

// An access to some of a cluster's shared memory.
struct Use {
  // A thread's own, at the present time.
  Use(const Warp& by, const Instruction& instruction, int lane, bool is_write,
      Engine through = Engine::kThread);

  // The same, but over only when `agent` reaches `when`.
  Use until(Agent agent, uint32_t when) const;

  Agent agents;  // of lane 0
  Mask lanes;
  uint32_t time;
  uint32_t pc;
  uint16_t warp;
  uint16_t bytes = 0;  // a bit for each in a granule
  Engine engine;
  bool writes;
  bool own = true;  // whether the agents are the threads themselves
};

// Places count from the start of the cluster's shared memory. No access crosses a granule.
class SharedHistory {
 public:
  static constexpr uint32_t kGranule = 16;

  void reset(size_t bytes);

  // Faults if the use breaks a rule, and remembers it.
  void add(const Warp& warp, Use use, size_t place, uint32_t bytes);

  // Puts a write in place of the unfinished one that it completes.
  void settle(Use use, size_t place, uint32_t bytes);

  // A block's memory may go to another block once it exits, so all that outlasts its own threads'
  // accesses must be known to be over.
  void check_exit(const Block& block) const;

 private:
  struct Granule {
    std::vector<Use> writes;
    std::vector<Use> atomic_writes;
    std::vector<Use> reads;
  };

  static void overwrite(Granule& granule, const Use& use);

  std::vector<Granule> granules_;
};

}  // namespace gpusim
