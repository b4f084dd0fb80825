#include "tools/evaluation/dealing.h"

#include <algorithm>

#include "tools/cli/signals.h"
#include "tools/cluster/team.h"
#include "tools/output/status_line.h"

namespace dither {
namespace {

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
  StatusLine line;
  const Clock::time_point start = Clock::now();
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
    if (!team().first() || !line.due()) continue;
    const Index done = first + round;
    line.show(fmt::format(
        "{}: {} of {}  {}", what, done, count,
        time_left(seconds_since(start), static_cast<double>(done), static_cast<double>(count))));
  }
}

Index even_batch(Index count, Index most) {
  const Index share = ceil_div(count, team().ranks().count);
  return ceil_div(share, ceil_div(share, most));
}

}  // namespace dither
