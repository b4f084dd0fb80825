// A kernel, copy or library call while it runs, and the rules for global memory: it reads nothing
// that was never written, and shares nothing with another stream's work unless both only read.
#pragma once

#include "test/gpusim/core/heap.h"
#include "test/gpusim/core/stats.h"
#include "test/gpusim/hazards/timeline.h"

namespace gpusim {

class Job {
 public:
  explicit Job(std::string name);

  // For copies and library calls: each checks a range and returns the host memory behind it.
  const std::byte* read(uint64_t address, size_t bytes);
  std::byte* write(uint64_t address, size_t bytes);
  // A copy may move what was never written, which then counts as never written at its target.
  void copy(uint64_t to, uint64_t from, size_t bytes);
  const std::byte* read_even_if_unwritten(uint64_t address, size_t bytes);

  // Scratch space: nobody else's meanwhile, and no part of the statistics.
  void borrow(uint64_t address, size_t bytes);

  // For kernels, whose blocks call the first two from several threads. `touch` leaves marks in
  // the allocation, and says whether the access is sound; if not, `objection` says why.
  bool touch(const Region& region, uint64_t address, uint32_t bytes, bool writes) const;
  std::string objection(const Region& region, uint64_t address, size_t bytes, bool writes) const;
  void collect_marks(const Region& region);

  void finish();
  void finish(const Counts& counts);  // and adds a row to the statistics

 private:
  struct Clash {
    uint64_t address;
    const Footprint* rival;
    bool rival_writes;
  };

  std::optional<Clash> clash(uint64_t address, size_t bytes, bool writes) const;
  Region claim(uint64_t address, size_t bytes, bool writes);
  [[noreturn]] void fail_on(const Region& region, uint64_t address, size_t bytes,
                            bool writes) const;

  std::shared_ptr<Footprint> footprint_;
  Footprints rivals_;
  size_t borrowed_bytes_ = 0;
};

}  // namespace gpusim
