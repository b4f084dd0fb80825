// A line on stderr that shows how work goes: redrawn in place on a terminal, and a new line now and
// then in a log file.
#pragma once

#include <string>

namespace dither {

class StatusLine {
 public:
  StatusLine();
  ~StatusLine() { end(); }

  // How long to leave between two.
  double interval_seconds() const;
  void show(const std::string& status);
  // Prints a line of its own.
  void say(const std::string& message);
  // So that other output starts on a new line.
  void end();

 private:
  bool terminal_;
  bool open_ = false;
};

// Such as "3m 07s".
std::string duration_text(double seconds);

}  // namespace dither
