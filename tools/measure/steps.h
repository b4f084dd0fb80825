// Times training steps on random data, queued as training queues them.
#pragma once

#include "tools/training/trainer.h"
#include "tools/trials/timing.h"

namespace dither {

struct StepTimings {
  Timings whole, gradients, update;
  float last_loss = 0;
};

// Initialises the weights first.
StepTimings time_steps(Trainer& trainer, const StepSettings& settings, Index repeats);

}  // namespace dither
