// Memory that the processes of one communicator share, and a barrier in it. Like NCCL itself, it
// waits for ever for a process that does not come.
#pragma once

#include <nccl.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace gpusim {

class Exchange {
 public:
  static constexpr size_t kSlotBytes = 1 << 20;

  // The memory lives in the calling process, and no file outlasts that.
  static ncclUniqueId create();
  Exchange(const ncclUniqueId& id, int rank, int ranks);

  int rank() const { return rank_; }
  int ranks() const { return ranks_; }

  // Puts up to kSlotBytes in this rank's slot, and returns once all ranks have filled theirs.
  void post(std::span<const std::byte> bytes);
  // Of the latest post.
  const std::byte* slot(int rank) const;

  // Text of every rank, by rank.
  std::vector<std::string> share(const std::string& text);

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
  int rank_, ranks_;
  uint64_t posts_ = 0;
};

}  // namespace gpusim
