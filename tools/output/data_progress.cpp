#include "tools/output/data_progress.h"

#include "tools/cluster/team.h"
#include "tools/output/status_line.h"

namespace dither {

Observer progress_observer() {
  const auto line = std::make_shared<StatusLine>();
  const auto start = std::make_shared<Clock::time_point>();
  const auto advance = [=](Index images, double share) {
    // Other ranks wait for this one, and must not take it for stuck.
    team().note_activity();
    if (images == 1) *start = Clock::now();
    if (images == 1 || share == 0 || !line->due()) return;
    const double seconds = seconds_since(*start);
    line->show(fmt::format("{} images  {:.0f}%  {:.0f} images/s  {}", images, 100 * share,
                           static_cast<double>(images) / seconds, time_left(seconds, share, 1)));
  };
  return {[=](const std::string& message) { line->say(message); }, advance};
}

}  // namespace dither
