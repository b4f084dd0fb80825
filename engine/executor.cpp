#include "engine/executor.h"

#include "engine/planner.h"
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

}  // namespace

void run_launch(Device& device, const Launch& launch) {
  device.annotate(launch.name, [&] { launch.run(device.context()); });
}

Executor::Executor(Device& device, Program program, ExecutorOptions options)
    : device_(&device), program_(std::make_shared<Program>(std::move(program))) {
  require(program_->backend() == device.backend(), "the program was traced for another device");
  const MemoryPlan plan = plan_memory(*program_);
  memory_bytes_ = plan.bytes(options.reuse_memory);
  allocate(device, plan, options.reuse_memory);

  for (int phase = 0; phase < program_->phases(); ++phase) {
    const Device::Work work = [traced = program_, phase, &device] {
      for (const Launch& launch : traced->launches()) {
        if (launch.phase == phase) run_launch(device, launch);
      }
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
