#include "tools/runs/progress.h"

#include <fmt/format.h>

namespace dither {

Progress::Progress(TrainingPosition start, Index last_step, Index batch_size)
    : first_step_(start.step + 1), last_step_(last_step), batch_size_(batch_size), shown_(start) {}

void Progress::update(TrainingPosition position, float loss, double data_wait_seconds) {
  wait_sum_ += data_wait_seconds;
  loss_sum_ += loss;
  const double seconds = position.train_seconds - shown_.train_seconds;
  if (!line_.due() && position.step != first_step_ && position.step != last_step_) return;

  const auto steps = static_cast<double>(position.step - shown_.step);
  line_.show(fmt::format("step {}/{}  loss {:.4f}  {:.1f} images/s  data wait {:.1f}%  {}",
                         position.step, last_step_, loss_sum_ / steps,
                         steps * static_cast<double>(batch_size_) / seconds,
                         100 * wait_sum_ / seconds,
                         time_left(seconds, steps, static_cast<double>(last_step_ - shown_.step))));
  shown_ = position;
  loss_sum_ = wait_sum_ = 0;
}

}  // namespace dither
