#include <omp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <cstring>

#include "engine/device.h"
#include "engine/host_memory.h"
#include "engine/planner.h"
#include "kernels/core/error.h"

namespace dither {
namespace {

class CpuEvent final : public Event {
 public:
  void record(Queue) override { time_ = std::chrono::steady_clock::now(); }
  void stamp() override { record(Queue::compute); }
  void hold_back(Queue) override {}
  void wait() override {}
  double seconds_since(const Event& earlier) const override {
    return std::chrono::duration<double>(time_ - static_cast<const CpuEvent&>(earlier).time_)
        .count();
  }

 private:
  std::chrono::steady_clock::time_point time_;
};

class CpuDevice final : public Device {
 public:
  Backend backend() const override { return Backend::cpu; }
  std::string name() const override {
    return fmt::format("CPU, {} threads", omp_get_max_threads());
  }
  Ranks ranks() const override { return {}; }
  Context context(Queue) const override { return Cpu{}; }
  // A little is left for decoding images, for BLAS, and for a tensor on its way to a file.
  Index free_bytes() const override { return free_host_bytes() / 16 * 15; }
  Index used_bytes() const override { return resident_bytes(); }
  Index cache_bytes() const override { return sysconf(_SC_LEVEL3_CACHE_SIZE); }

  Memory allocate(Index bytes) override {
    // With small pages, a product that walks down a matrix misses the TLB on every row.
    constexpr Index kHugePage = 2 << 20;
    const Index alignment = bytes < kHugePage ? kAlignment : kHugePage;
    void* memory = std::aligned_alloc(alignment, round_up(bytes, alignment));
    require(memory != nullptr, "cannot allocate {} bytes", bytes);
    if (alignment == kHugePage) madvise(memory, bytes, MADV_HUGEPAGE);
    return {static_cast<std::byte*>(memory), std::free};
  }
  Memory allocate_pinned(Index bytes) override { return allocate(bytes); }
  void copy(void* target, const void* source, Index bytes, Queue) override {
    std::memcpy(target, source, bytes);
  }
  void clear(void* target, Index bytes) override { std::memset(target, 0, bytes); }
  std::unique_ptr<Event> make_event() override { return std::make_unique<CpuEvent>(); }
  Work capture(Work work) override { return work; }
  void annotate(const char*, const Work& work) override { work(); }
};

}  // namespace

std::unique_ptr<Device> open_cpu() { return std::make_unique<CpuDevice>(); }

}  // namespace dither
