// Work that has been issued and not done. It is done as late as the program allows, and in the
// least helpful order, so that a dependency that the program forgot gives a wrong result.
#pragma once

#include <functional>
#include <memory>
#include <vector>

namespace gpusim {

using Work = std::function<void()>;

struct Task;
using Tasks = std::vector<std::shared_ptr<Task>>;

struct Task {
  Work work;
  Tasks after;
  uint64_t serial;
  bool taken = false;
};

std::shared_ptr<Task> make_task(Work work, Tasks after);

// Takes the work of the goals and of all that they depend on, and of nothing else. Where
// dependencies leave a choice, what was issued later comes earlier.
std::vector<Work> take_work(Tasks goals);

void finish(const Tasks& goals);
bool finished(const Tasks& tasks);

}  // namespace gpusim
