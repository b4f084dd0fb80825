// Training's line of progress.
#pragma once

#include <string>

#include "tools/output/status_line.h"
#include "tools/runs/checkpoint.h"

namespace dither {

class Progress {
 public:
  Progress(TrainingPosition start, Index last_step, Index batch_size);

  void update(TrainingPosition position, float loss, double data_wait_seconds);
  // Prints a line of its own.
  void say(const std::string& message) { line_.say(message); }

 private:
  Index first_step_, last_step_, batch_size_;
  StatusLine line_;
  // Figures are means over the steps since the previous line.
  TrainingPosition shown_;
  double loss_sum_ = 0;
  double wait_sum_ = 0;
};

}  // namespace dither
