// Threads for decoding. They are not OpenMP's, because they go on while their owner does other
// work.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <thread>
#include <vector>

#include "engine/files.h"
#include "kernels/core/portable.h"

namespace dither {

// OpenMP's count, which follows the process's affinity and OMP_NUM_THREADS, but no more than a
// container's quota pays for.
int usable_cores(const fs::path& quota_file = "/sys/fs/cgroup/cpu.max");

// Jobs start in the order in which they come. Those that have not started are dropped at the end.
class Workers {
 public:
  explicit Workers(int count);
  ~Workers();

  template <class Job>
  auto submit(Job job) {
    std::packaged_task<decltype(job())()> task(std::move(job));
    auto result = task.get_future();
    push(std::packaged_task<void()>(std::move(task)));
    return result;
  }

 private:
  void push(std::packaged_task<void()> task);
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::packaged_task<void()>> tasks_;
  bool ending_ = false;
  std::vector<std::jthread> threads_;
};

// Runs jobs on all cores, and hands their results to `take` in order, on the caller's thread. add()
// waits while many jobs or bytes are under way, which bounds the memory.
template <class Result>
class Pipeline {
 public:
  explicit Pipeline(std::function<void(Result)> take) : take_(std::move(take)) {}

  // `bytes` is about what the job or its result holds.
  void add(Index bytes, std::function<Result()> job) {
    pending_.push_back({workers_.submit(std::move(job)), bytes});
    bytes_ += bytes;
    while (std::ssize(pending_) > kJobsPerCore * cores_ || bytes_ > kBytesPerCore * cores_)
      take_oldest();
  }

  void finish() {
    while (!pending_.empty()) take_oldest();
  }

 private:
  static constexpr Index kJobsPerCore = 32;
  static constexpr Index kBytesPerCore = Index{16} << 20;

  struct Pending {
    std::future<Result> result;
    Index bytes;
  };

  void take_oldest() {
    Pending oldest = std::move(pending_.front());
    pending_.pop_front();
    bytes_ -= oldest.bytes;
    take_(oldest.result.get());
  }

  std::function<void(Result)> take_;
  std::deque<Pending> pending_;
  Index bytes_ = 0;
  int cores_ = usable_cores();
  Workers workers_{cores_};
};

}  // namespace dither
