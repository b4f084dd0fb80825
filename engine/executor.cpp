#include "engine/executor.h"

#include "engine/planner.h"
#include "kernels/core/error.h"

namespace dither {
namespace {

void allocate(Device& device, const MemoryPlan& plan, bool reuse_memory) {
  Index needed = plan.arena_bytes;
  for (const Buffer* buffer : plan.persistent) needed += buffer->memory ? 0 : buffer->bytes;
  const Index free = device.free_bytes();
  require(needed <= free,
          "{:.1f} GiB of memory are needed, and {} has {:.1f} free; a smaller batch or micro-batch "
          "needs less",
          gibibytes(needed), device.name(), gibibytes(free));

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

Executor::Executor(Device& device, Program program, ExecutorOptions options)
    : program_(std::make_shared<Program>(std::move(program))) {
  require(program_->backend() == device.backend(), "the program was traced for another device");
  const MemoryPlan plan = plan_memory(*program_);
  memory_bytes_ = plan.bytes();
  allocate(device, plan, options.reuse_memory);

  for (int phase = 0; phase < program_->phases(); ++phase) {
    const Device::Work work = [traced = program_, phase, context = device.context()] {
      for (const Launch& launch : traced->launches()) {
        if (launch.phase == phase) launch.run(context);
      }
    };
    phases_.push_back(options.graphs ? device.capture(work) : work);
  }
}

void Executor::run() const {
  for (const Device::Work& phase : phases_) phase();
}

}  // namespace dither
