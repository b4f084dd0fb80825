#include "tools/evaluation/dealing.h"

#include <algorithm>
#include <chrono>

#include "tools/cluster/team.h"
#include "tools/signals.h"
#include "tools/status_line.h"

namespace dither {
namespace {

class ItemProgress {
 public:
  ItemProgress(std::string what, Index count) : what_(std::move(what)), count_(count) {}

  void reach(Index done) {
    const double seconds = Seconds(std::chrono::steady_clock::now() - started_).count();
    if (seconds - shown_at_ < line_.interval_seconds()) return;
    shown_at_ = seconds;
    const double left = seconds * static_cast<double>(count_ - done) / static_cast<double>(done);
    line_.show(fmt::format("{}: {} of {}  {} left", what_, done, count_, duration_text(left)));
  }

 private:
  std::string what_;
  Index count_;
  StatusLine line_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  double shown_at_ = 0;
};

Items make_or_agree_on_failure(const std::function<Items(Share)>& make, Share share) {
  Items items;
  std::string problem;
  try {
    if (share.count > 0) items = make(share);
  } catch (const NotFinite& error) {
    problem = error.what();
  }
  problem = std::ranges::max(team().share(problem));
  if (!problem.empty()) throw NotFinite(problem);
  return items;
}

}  // namespace

void deal_out(const std::string& what, Index count, Index batch,
              const std::function<Items(Share)>& make,
              const std::function<void(Index, const std::string&)>& take) {
  const Ranks& ranks = team().ranks();
  ItemProgress progress(what, count);
  for (Index first = 0; first < count; first += batch * ranks.count) {
    const int signal = std::ranges::max(team().share_value(stop_signal()));
    if (signal != 0 && first > 0) throw Stopped(signal);

    const Index round = std::min(batch * ranks.count, count - first);
    const Share own = ranks.share_of(round);
    const Items made = make_or_agree_on_failure(make, {first + own.first, own.count});
    for (Index i = 0; i < round; ++i) {
      const std::string bytes =
          team().fetch(ranks.owner_of(i, round), [&] { return made[i - own.first]; });
      if (team().first()) take(first + i, bytes);
    }
    if (team().first()) progress.reach(first + round);
  }
}

Index even_batch(Index count, Index most) {
  const Index share = ceil_div(count, team().ranks().count);
  return ceil_div(share, ceil_div(share, most));
}

}  // namespace dither
