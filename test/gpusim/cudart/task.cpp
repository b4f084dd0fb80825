#include "test/gpusim/cudart/task.h"

#include <algorithm>
#include <utility>

namespace gpusim {
namespace {

void sort_oldest_first(Tasks& tasks) {
  std::sort(tasks.begin(), tasks.end(),
            [](const auto& a, const auto& b) { return a->serial < b->serial; });
}

}  // namespace

std::shared_ptr<Task> make_task(Work work, Tasks after) {
  static uint64_t count = 0;
  return std::make_shared<Task>(Task{std::move(work), std::move(after), ++count});
}

std::vector<Work> take_work(Tasks goals) {
  std::vector<Work> order;
  Tasks stack = std::move(goals);
  sort_oldest_first(stack);
  while (!stack.empty()) {
    Task& task = *stack.back();
    if (task.after.empty()) {
      if (!std::exchange(task.taken, true)) order.push_back(std::exchange(task.work, {}));
      stack.pop_back();
    } else {
      Tasks before = std::exchange(task.after, {});
      sort_oldest_first(before);
      stack.insert(stack.end(), before.begin(), before.end());
    }
  }
  return order;
}

void finish(const Tasks& goals) {
  for (const Work& work : take_work(goals)) work();
}

bool finished(const Tasks& tasks) {
  return std::all_of(tasks.begin(), tasks.end(), [](const auto& task) { return task->taken; });
}

}  // namespace gpusim
