// Gives a program its memory, and runs it as often as asked.
#pragma once

#include "engine/device.h"
#include "engine/program.h"

namespace dither {

// Neither changes a bit of any result.
struct ExecutorOptions {
  bool graphs = true;
  // Without it each temporary is its own allocation, so that a checker can see an overrun.
  bool reuse_memory = true;
};

// Queues one launch of a program that an Executor has given its memory.
void run_launch(Device& device, const Launch& launch, Queue queue = Queue::compute);

class Executor {
 public:
  // Throws, before allocating anything, if the program cannot fit.
  Executor(Device& device, Program program, ExecutorOptions options = {});

  // Queue a phase, or all in turn. Neither waits.
  void run(int phase) const;
  void run() const;

  const Program& program() const { return *program_; }
  Index memory_bytes() const { return memory_bytes_; }

 private:
  Device* device_;
  std::shared_ptr<const Program> program_;
  std::vector<Device::Work> phases_;
  Index memory_bytes_ = 0;
};

}  // namespace dither
