#include "engine/executor.h"

#include <algorithm>

#include "engine/planner.h"
#include "engine/queues.h"
#include "kernels/core/error.h"

namespace dither {
namespace {

void allocate(Device& device, const MemoryPlan& plan, bool reuse_memory) {
  Index needed = plan.bytes(reuse_memory);
  for (const Buffer* buffer : plan.persistent) needed -= buffer->memory ? buffer->bytes : 0;
  const Index room = device.room();
  require(
      needed <= room,
      "{:.2f} GiB of memory are needed, and {} has room for {:.2f}; a smaller batch or micro-batch "
      "needs less",
      gibibytes(needed), device.name(), gibibytes(room));

  for (Buffer* buffer : plan.persistent) device.materialise(*buffer);
  if (plan.temporaries.empty()) return;
  const Memory arena = reuse_memory ? device.allocate(plan.arena_bytes) : nullptr;
  for (const Placement& placement : plan.temporaries) {
    Buffer& buffer = *placement.buffer;
    buffer.memory =
        arena ? Memory(arena, arena.get() + placement.offset) : device.allocate(buffer.bytes);
  }
}

// A phase's launches, with the events that order the two queues.
class Phase {
 public:
  Phase(Device& device, std::shared_ptr<const Program> program, int number,
        const std::vector<std::optional<std::size_t>>& waits)
      : device_(device), program_(std::move(program)) {
    const std::vector<Launch>& launches = program_->launches();
    const auto first =
        std::ranges::lower_bound(launches, number, {}, &Launch::phase) - launches.begin();
    for (std::size_t i = first; i < launches.size() && launches[i].phase == number; ++i) {
      Event* awaited =
          waits[i] ? (steps_[*waits[i] - first].done = device.make_event()).get() : nullptr;
      steps_.push_back({&launches[i], awaited});
      if (launches[i].queue == Queue::network && !meeting_) meeting_ = device.make_event();
    }
  }

  void run() const {
    meet(Queue::compute, Queue::network);
    for (const auto& [launch, awaited, done] : steps_) {
      if (awaited != nullptr) awaited->hold_back(launch->queue);
      run_launch(device_, *launch, launch->queue);
      if (done) done->record(launch->queue);
    }
    meet(Queue::network, Queue::compute);
  }

 private:
  struct Step {
    const Launch* launch;
    Event* awaited;
    std::unique_ptr<Event> done;
  };

  void meet(Queue first, Queue second) const {
    if (!meeting_) return;
    meeting_->record(first);
    meeting_->hold_back(second);
  }

  Device& device_;
  std::shared_ptr<const Program> program_;
  std::vector<Step> steps_;
  std::unique_ptr<Event> meeting_;
};

}  // namespace

void run_launch(Device& device, const Launch& launch, Queue queue) {
  device.annotate(launch.name, [&] { launch.run(device.context(queue)); });
}

Executor::Executor(Device& device, Program program, ExecutorOptions options)
    : device_(&device), program_(std::make_shared<Program>(std::move(program))) {
  require(program_->backend() == device.backend(), "the program was traced for another device");
  const MemoryPlan plan = plan_memory(*program_);
  memory_bytes_ = plan.bytes(options.reuse_memory);
  allocate(device, plan, options.reuse_memory);

  const auto waits = cross_queue_waits(*program_);
  for (int number = 0; number < program_->phases(); ++number) {
    const Device::Work work = [phase = std::make_shared<Phase>(device, program_, number, waits)] {
      phase->run();
    };
    phases_.push_back(options.graphs ? device.capture(work) : work);
  }
}

void Executor::run(int phase) const {
  device_->annotate(program_->phase_name(phase), phases_.at(phase));
}

void Executor::run() const {
  for (int phase = 0; phase < program_->phases(); ++phase) run(phase);
}

}  // namespace dither
