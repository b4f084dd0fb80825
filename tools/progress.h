// The progress line: redrawn in place on a terminal, and a new line now and then in a log file.
#pragma once

#include <string>

#include "tools/checkpoint.h"

namespace dither {

class Progress {
 public:
  Progress(TrainingPosition start, Index last_step, Index batch_size);
  ~Progress() { end_line(); }

  void update(TrainingPosition position, float loss);
  // Prints a line of its own.
  void say(const std::string& message);

 private:
  void end_line();

  Index first_step_, last_step_, batch_size_;
  bool terminal_;
  bool line_open_ = false;
  // Figures are means over the steps since the previous line.
  TrainingPosition shown_;
  double loss_sum_ = 0;
};

}  // namespace dither
