#include "test/gpusim/nccl/exchange.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "test/gpusim/core/arch.h"
#include "test/gpusim/core/fail.h"

namespace gpusim {

struct Exchange::Shared {
  std::array<std::atomic<uint64_t>, kMaxGpus> posts;
  // Two sets take turns: a rank can be one post ahead of another that is still reading, but not
  // two.
  std::array<std::array<std::array<std::byte, kSlotBytes>, kMaxGpus>, 2> slots;
};

ncclUniqueId Exchange::create() {
  const int file = memfd_create("gpusim-nccl", MFD_CLOEXEC);
  require(file >= 0 && ftruncate(file, sizeof(Shared)) == 0, ncclSystemError, "no shared memory");
  ncclUniqueId id{};
  fmt::format_to(id.internal, "/proc/{}/fd/{}", getpid(), file);
  return id;
}

Exchange::Exchange(const ncclUniqueId& id, int rank, int ranks) : rank_(rank), ranks_(ranks) {
  require(0 <= rank && rank < ranks && ranks <= kMaxGpus, ncclInvalidArgument,
          "rank {} of {} is out of range", rank, ranks);
  const std::string path(id.internal, strnlen(id.internal, sizeof id.internal));
  const int file = open(path.c_str(), O_RDWR);
  require(file >= 0, ncclSystemError, "the id is not from a living process");
  void* memory = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  require(memory != MAP_FAILED, ncclSystemError, "no shared memory");
  shared_.reset(static_cast<Shared*>(memory),
                [](Shared* shared) { munmap(shared, sizeof *shared); });
}

void Exchange::post(std::span<const std::byte> bytes) {
  std::ranges::copy(bytes, shared_->slots[++posts_ % 2][rank_].begin());
  shared_->posts[rank_] = posts_;
  for (int other = 0; other < ranks_; ++other) {
    while (shared_->posts[other] < posts_) usleep(50);
  }
}

const std::byte* Exchange::slot(int rank) const { return shared_->slots[posts_ % 2][rank].data(); }

std::vector<std::string> Exchange::share(const std::string& text) {
  post(std::as_bytes(std::span(text.c_str(), text.size() + 1)));
  std::vector<std::string> texts(ranks_);
  for (int other = 0; other < ranks_; ++other)
    texts[other] = reinterpret_cast<const char*>(slot(other));
  return texts;
}

}  // namespace gpusim
