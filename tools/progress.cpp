#include "tools/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "tools/cluster/team.h"

namespace dither {
namespace {

constexpr double kTerminalSeconds = 0.5;
constexpr double kLogSeconds = 10;

std::string duration(double seconds) {
  const Index whole = std::lround(seconds);
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m {:02}s", whole / 60, whole % 60);
  return fmt::format("{}h {:02}m", whole / 3600, whole / 60 % 60);
}

}  // namespace

Progress::Progress(TrainingPosition start, Index last_step, Index batch_size)
    : first_step_(start.step + 1),
      last_step_(last_step),
      batch_size_(batch_size),
      terminal_(isatty(STDERR_FILENO) != 0),
      shown_(start) {}

void Progress::update(TrainingPosition position, float loss) {
  loss_sum_ += loss;
  const double seconds = position.train_seconds - shown_.train_seconds;
  const bool due = seconds >= (terminal_ ? kTerminalSeconds : kLogSeconds);
  if (!due && position.step != first_step_ && position.step != last_step_) return;

  const auto steps = static_cast<double>(position.step - shown_.step);
  const std::string line =
      fmt::format("step {}/{}  loss {:.4f}  {:.1f} images/s  {} left", position.step, last_step_,
                  loss_sum_ / steps, steps * static_cast<double>(batch_size_) / seconds,
                  duration(static_cast<double>(last_step_ - position.step) * seconds / steps));
  if (terminal_) {
    print_note(fmt::format("\r{}\x1b[K", line));
    line_open_ = true;
  } else {
    say(line);
  }
  shown_ = position;
  loss_sum_ = 0;
}

void Progress::say(const std::string& message) {
  end_line();
  print_note(message + "\n");
}

void Progress::end_line() {
  if (std::exchange(line_open_, false)) print_note("\n");
}

}  // namespace dither
