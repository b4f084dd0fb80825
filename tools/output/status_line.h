// A line on stderr that shows how work goes: redrawn in place on a terminal, and a new line now and
// then in a log file.
#pragma once

#include <string>

#include "tools/cli/clock.h"

namespace dither {

class StatusLine {
 public:
  StatusLine();
  ~StatusLine() { end(); }

  // Whether the last one has stood long enough.
  bool due() const;
  void show(const std::string& status);
  // Prints a line of its own.
  void say(const std::string& message);
  // So that other output starts on a new line.
  void end();

 private:
  bool terminal_;
  bool open_ = false;
  Clock::time_point shown_at_ = Clock::now();
};

// Such as "3m 07s left", for work of which `done` has taken `seconds`.
std::string time_left(double seconds, double done, double all);

}  // namespace dither
