// For how long the device stands idle before each step, for want of its batch.
#pragma once

#include <array>

#include "engine/device.h"

namespace dither {

// The host's time in loading would overstate that, as a GPU works on the step before meanwhile. The
// gap between two steps on the device would too, as it includes pauses for checkpoints. So it is
// the lesser of the two.
class DataWait {
 public:
  explicit DataWait(Device& device);

  // Around the queueing of a step, whose batch took the host `loading_seconds`.
  void begin_step(double loading_seconds);
  void end_step();
  // The seconds of the oldest step that has not been collected.
  double collect();

 private:
  struct Step {
    std::unique_ptr<Event> began, ended;
    double loading_seconds = 0;
  };
  Step& step(Index number) { return steps_.at(number % std::ssize(steps_)); }

  std::array<Step, 3> steps_;  // two that are pending, and the one before them
  Index queued_ = 0;
  Index collected_ = 0;
};

}  // namespace dither
