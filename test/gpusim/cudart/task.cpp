#include "test/gpusim/cudart/task.h"
#include "test/gpusim/core/immortal.h"

#include <algorithm>
#include <utility>

namespace gpusim {
namespace {

struct Host {
  uint64_t issued = 0;
  StreamClock waited_for;
  std::map<uint64_t, StreamClock> waited_for_before;  // by the serial of each unfinished task
  Timeline timeline;
};

Host& host() { return immortal<Host>(); }

}  // namespace

std::shared_ptr<Task> make_task(Work work, StreamId stream, Tasks after, bool captured) {
  Moment moment{stream, host().waited_for};
  for (const auto& task : after) moment.clock.join(task->step.moment.clock);
  moment.clock.serials[stream] = ++host().issued;
  if (!captured) host().waited_for_before[moment.serial()] = host().waited_for;
  return std::make_shared<Task>(Task{{std::move(work), std::move(moment)}, std::move(after)});
}

std::vector<Step> take_steps(Tasks goals) {
  std::vector<Step> steps;
  while (!goals.empty()) {
    const auto task = std::move(goals.back());
    goals.pop_back();
    if (std::exchange(task->taken, true)) continue;
    steps.push_back({std::exchange(task->step.work, {}), task->step.moment});
    for (auto& before : std::exchange(task->after, {})) goals.push_back(std::move(before));
  }
  std::ranges::sort(steps, {}, [](const Step& step) { return step.moment.serial(); });
  return steps;
}

void finish(const Tasks& goals) {
  auto& [issued, waited_for, waited_for_before, timeline] = host();
  for (const auto& [work, moment] : take_steps(goals)) {
    timeline.run(moment, work);
    waited_for.join(moment.clock);
    waited_for_before.erase(moment.serial());
  }
  timeline.forget(waited_for_before.empty() ? waited_for : waited_for_before.begin()->second);
}

bool finished(const Tasks& tasks) {
  return std::all_of(tasks.begin(), tasks.end(), [](const auto& task) { return task->taken; });
}

}  // namespace gpusim
