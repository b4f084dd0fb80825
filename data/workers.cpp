#include "data/workers.h"

#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <fstream>

namespace dither {
namespace {

// Under OMP_PROC_BIND, a new thread would inherit the one core that OpenMP has bound its maker to.
void allow_all_places() {
  if (omp_get_num_places() == 0) return;
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> ids(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, ids.data());
    for (const int id : ids) CPU_SET(id, &cores);
  }
  sched_setaffinity(0, sizeof cores, &cores);
}

}  // namespace

int usable_cores(const fs::path& quota_file) {
  Index quota = 0;
  Index period = 0;
  // Without a limit, the quota is the word "max".
  if (!(std::ifstream(quota_file) >> quota >> period)) return omp_get_max_threads();
  return static_cast<int>(std::min<Index>(ceil_div(quota, period), omp_get_max_threads()));
}

Workers::Workers(int count) {
  threads_.reserve(count);
  for (int i = 0; i < count; ++i) threads_.emplace_back([this] { work(); });
}

Workers::~Workers() {
  const std::lock_guard lock(mutex_);
  ending_ = true;
  changed_.notify_all();
}

void Workers::push(std::packaged_task<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  changed_.notify_one();
}

void Workers::work() {
  allow_all_places();
  for (;;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return ending_ || !tasks_.empty(); });
    if (ending_) return;
    std::packaged_task<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace dither
