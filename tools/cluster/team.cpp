#include "tools/cluster/team.h"

#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "engine/environment.h"
#include "kernels/core/error.h"
#include "tools/cluster/rendezvous.h"

namespace dither {
namespace {

// Ranks that each took every core would only get in each other's way.
void share_cores(Index ranks_here, bool same_cores) {
  if (!variable("OMP_NUM_THREADS").empty() || !same_cores) return;
  omp_set_num_threads(static_cast<int>(std::max<Index>(omp_get_num_procs() / ranks_here, 1)));
}

}  // namespace

Team& team() {
  static Team own;
  return own;
}

void Team::join(const JobPlace& place, Seconds patience) {
  ranks_ = place.ranks;
  own_gpu_only_ = place.own_gpu_only;
  if (ranks_.count == 1) return;
  Links links = meet(place, patience);
  links_ = std::move(links.data);
  side_links_ = std::move(links.side);
  watch_.emplace(ranks_.rank, std::move(links.watch), links.hosts, patience);
  hosts_ = std::move(links.hosts);
  // A launcher that binds each rank to some cores has shared them out already.
  share_cores(membership().ranks_here,
              !own_gpu_only_ || omp_get_num_procs() == sysconf(_SC_NPROCESSORS_ONLN));
}

void Team::leave() {
  if (!watch_) return;
  // A rank that dies from here on is still missed, by the last exchange itself.
  watch_->expect_ends();
  wait_for_all();
  watch_.reset();
}

void Team::abandon(const std::string& why) {
  if (watch_) watch_->fail(why);
}

Membership Team::membership() {
  const auto here = [&](auto end) {
    return static_cast<int>(std::count(hosts_.begin(), end, hosts_[ranks_.rank]));
  };
  return {.ranks = ranks_,
          .number_here = here(hosts_.begin() + ranks_.rank),
          .ranks_here = here(hosts_.end()),
          .own_gpu_only = own_gpu_only_,
          .from_first_rank = [this](const std::string& text) { return share(text)[0]; }};
}

void Team::note_activity() {
  if (watch_) watch_->note_activity();
}

void Team::talk(int rank, const std::function<bool(const Socket&)>& exchange) {
  watch_->set_waiting(true);
  if (!exchange(links_.at(rank))) lose(rank);
  watch_->set_waiting(false);
}

void Team::lose(int rank) const {
  std::this_thread::sleep_for(Seconds(2));  // the watch is about to hear why
  fail("rank {} on {} has died", rank, hosts_[rank]);
}

std::vector<float> Team::fetch_aside(int owner, const std::function<std::vector<float>()>& make) {
  note_activity();
  if (first() && owner == 0) return make();
  if (first()) {
    auto values = side_links_.at(owner).receive<std::vector<float>>();
    if (!values) lose(owner);
    return std::move(*values);
  }
  if (owner == ranks_.rank) {
    const std::vector<float> values = make();
    if (!side_links_.at(0).send(values.data(), values.size() * sizeof(float))) lose(0);
  }
  return {};
}

std::vector<std::string> Team::share(const std::string& text) {
  note_activity();
  std::vector<std::string> texts(ranks_.count, text);
  if (!first()) {
    send(0, text);
    return unpack(receive(0));
  }
  for (int rank = 1; rank < ranks_.count; ++rank) texts[rank] = receive(rank);
  const std::string all = pack(texts);
  for (int rank = 1; rank < ranks_.count; ++rank) send(rank, all);
  return texts;
}

double Team::sum(double term) {
  const std::vector<double> terms = share_value(term);
  return std::accumulate(terms.begin(), terms.end(), 0.0);
}

void Team::require_same(const std::vector<std::string>& facts) {
  const std::vector<std::string> all = share(pack(facts));
  for (int rank = 1; rank < ranks_.count; ++rank) {
    const std::vector<std::string> ours = unpack(all[0]);
    const std::vector<std::string> theirs = unpack(all[rank]);
    const auto [one, other] = std::ranges::mismatch(ours, theirs);
    if (one == ours.end() && other == theirs.end()) continue;
    fail("the ranks differ: rank 0 has {}, and rank {} has {}", one == ours.end() ? "less" : *one,
         rank, other == theirs.end() ? "less" : *other);
  }
}

}  // namespace dither
