#include "tools/output/status_line.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <utility>

#include "tools/cluster/team.h"

namespace dither {

StatusLine::StatusLine() : terminal_(isatty(STDERR_FILENO) != 0) {}

bool StatusLine::due() const { return seconds_since(shown_at_) >= (terminal_ ? 0.5 : 10); }

void StatusLine::show(const std::string& status) {
  shown_at_ = Clock::now();
  if (!terminal_) return say(status);
  print_note(fmt::format("\r{}\x1b[K", status));
  open_ = true;
}

void StatusLine::say(const std::string& message) {
  end();
  print_note(message + "\n");
}

void StatusLine::end() {
  if (std::exchange(open_, false)) print_note("\n");
}

std::string time_left(double seconds, double done, double all) {
  const long whole = std::lround(seconds * (all - done) / done);
  if (whole < 60) return fmt::format("{}s left", whole);
  if (whole < 3600) return fmt::format("{}m {:02}s left", whole / 60, whole % 60);
  return fmt::format("{}h {:02}m left", whole / 3600, whole / 60 % 60);
}

}  // namespace dither
