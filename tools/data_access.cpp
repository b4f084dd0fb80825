#include "tools/data_access.h"

#include <chrono>

#include "tools/cluster/team.h"
#include "tools/status_line.h"

namespace dither {
namespace {

class DataProgress {
 public:
  void say(const std::string& message) { line_.say(message); }

  void advance(Index images, double share) {
    // Other ranks wait for this one, and must not take it for stuck.
    team().note_activity();
    const Clock::time_point now = Clock::now();
    if (images == 1) started_ = shown_ = now;
    if (Seconds(now - shown_).count() < line_.interval_seconds() || share == 0) return;
    const double seconds = Seconds(now - started_).count();
    line_.show(fmt::format("{} images  {:.0f}%  {:.0f} images/s  {} left", images, 100 * share,
                           static_cast<double>(images) / seconds,
                           duration_text(seconds * (1 - share) / share)));
    shown_ = now;
  }

 private:
  using Clock = std::chrono::steady_clock;

  StatusLine line_;
  Clock::time_point started_, shown_;
};

}  // namespace

Flags data_flags(DataSettings& settings) {
  Flag max_unreadable = rate_flag("max-unreadable", settings.max_unreadable,
                                  "How many of the images may be unreadable, and be replaced");
  max_unreadable.placeholder = "PERCENT";
  return {path_flag("labels", settings.labels, "A file with each image's path and label"),
          path_flag("val-data", settings.validation,
                    "Held-out images, if they do not lie beside the others"),
          max_unreadable,
          choice_flag("exif", settings.turning, {"all", "jpeg"},
                      "The formats that are turned as their EXIF data says")};
}

Flag image_size_flag(Index& size, std::string help) {
  return integer_flag("image-size", size, 1, 4096, std::move(help));
}

Observer progress_observer() {
  const auto progress = std::make_shared<DataProgress>();
  return {[progress](const std::string& message) { progress->say(message); },
          [progress](Index images, double share) { progress->advance(images, share); }};
}

}  // namespace dither
