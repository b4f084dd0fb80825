// One run of a sweep, as a `dither train` of its own: whatever becomes of it, the sweep goes on.
#pragma once

#include <sys/types.h>

#include "tools/sweep/outcome.h"

namespace dither {

// The run's output file, opened and locked. Nothing, if another sweep holds it.
std::optional<File> claim(const SweepRun& run);

class TrainProcess {
 public:
  // Without `gpus`, it takes the CPU. `threads` are each rank's, unless OMP_NUM_THREADS is set.
  TrainProcess(const SweepRun& run, File output, const std::vector<std::string>& gpus,
               Index threads);

  void signal(int number) const;
  // Does not wait.
  std::optional<Outcome> outcome();

 private:
  File output_;
  pid_t process_;
};

}  // namespace dither
