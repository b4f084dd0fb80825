#include "tools/cluster/watch.h"

#include <fmt/ranges.h>

#include <sstream>
#include <utility>

#include "tools/cli/clock.h"

namespace dither {
namespace {

constexpr Seconds kTick(0.1);
constexpr Seconds kHeartbeat(0.5);
constexpr Seconds kLongestSilence(60);
// A message is this and a verdict, or else a heartbeat.
constexpr char kVerdict = '!';

}  // namespace

Watch::Watch(int rank, std::vector<Socket> links, std::vector<std::string> hosts, Seconds patience)
    : rank_(rank),
      links_(std::move(links)),
      hosts_(std::move(hosts)),
      patience_(patience),
      reports_(links_.size()),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Watch::run(const std::stop_token& stop) {
  const Seconds longest_silence = std::min(patience_, kLongestSilence);
  Seconds since_heartbeat = kHeartbeat;
  for (auto now = Clock::now(); !stop.stop_requested();) {
    for (const std::size_t rank : Socket::ready(links_, kTick)) listen_to(rank);
    // Time for which this process was itself suspended is held against nobody.
    const auto before = std::exchange(now, Clock::now());
    const Seconds elapsed = std::min<Seconds>(now - before, kHeartbeat);

    if ((since_heartbeat += elapsed) >= kHeartbeat) {
      tell_all(fmt::format("{} {:d}", activity_.load(), waiting_.load()));
      since_heartbeat = {};
    }
    for (std::size_t rank = 0; rank < links_.size(); ++rank) {
      if (links_[rank] && (reports_[rank].silence += elapsed) > longest_silence) {
        end_job(fmt::format("{} has been silent for {} s", name(rank), longest_silence.count()));
      }
    }
    if (rank_ == 0) look_for_standstill(elapsed);
  }
}

void Watch::listen_to(std::size_t rank) {
  const std::optional<std::string> message = links_[rank].receive();
  if (!message) {
    if (!ends_expected_) end_job(name(rank) + " has died");
    const std::lock_guard lock(speaking_);
    links_[rank] = {};
    return;
  }
  if (message->starts_with(kVerdict)) end_job(message->substr(1));
  Report& report = reports_[rank] = {};
  std::istringstream(*message) >> report.activity >> report.waiting;
}

void Watch::look_for_standstill(Seconds elapsed) {
  reports_[0] = {activity_, waiting_};
  long total = 0;
  for (const Report& report : reports_) total += report.activity;
  standstill_ = std::exchange(total_activity_, total) == total && total > std::ssize(reports_)
                    ? standstill_ + elapsed
                    : Seconds(0);
  if (standstill_ <= patience_) return;

  std::vector<std::string> busy;
  for (std::size_t rank = 0; rank < reports_.size(); ++rank) {
    if (!reports_[rank].waiting) busy.push_back(name(rank));
  }
  end_job(fmt::format("the job has stood still for {} s, waiting for {}", patience_.count(),
                      fmt::join(busy, ", ")));
}

void Watch::tell_all(const std::string& message) {
  const std::lock_guard lock(speaking_);
  for (const Socket& link : links_) {
    if (link) link.send(message);
  }
}

void Watch::fail(const std::string& why) {
  end_job(fmt::format("{} failed: {}", name(rank_), why));
}

void Watch::end_job(const std::string& verdict) {
  speaking_.lock();  // for good: the first verdict stands
  // Said before it is passed on, since a launcher may kill every rank as soon as one has ended.
  const std::string who =
      verdict.starts_with(name(rank_) + " failed") ? "" : fmt::format("rank {} stops: ", rank_);
  fmt::print(stderr, "dither: {}{}\n", who, verdict);
  tell_all(kVerdict + verdict);
  std::_Exit(EXIT_FAILURE);
}

std::string Watch::name(std::size_t rank) const {
  return fmt::format("rank {} on {}", rank, hosts_.at(rank));
}

}  // namespace dither
