// Work that has been issued and not done. It is done as late as the program allows, so that a host
// that forgets to wait gets a wrong result.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "test/gpusim/hazards/timeline.h"

namespace gpusim {

using Work = std::function<void()>;

struct Step {
  Work work;
  Moment moment;
};

struct Task;
using Tasks = std::vector<std::shared_ptr<Task>>;

struct Task {
  Step step;
  Tasks after;
  bool taken = false;
};

// A captured task becomes part of a graph, and never runs by itself.
std::shared_ptr<Task> make_task(Work work, StreamId stream, Tasks after, bool captured);

// Takes the steps of the goals and of all that they depend on, in the order of their issue.
std::vector<Step> take_steps(Tasks goals);

// The host waits for them.
void finish(const Tasks& goals);
bool finished(const Tasks& tasks);

}  // namespace gpusim
