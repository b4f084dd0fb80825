// The processes of one job, as their hosts see each other. Everything goes through rank 0, over
// TCP: settings, decisions, and what is to be written to a file. Gradients and weights go through
// NCCL.
//
// All ranks make the same calls in the same order. A process that is alone is a team of one.
#pragma once

#include <fmt/format.h>

#include <cstring>

#include "engine/device.h"
#include "tools/cluster/place.h"
#include "tools/cluster/watch.h"

namespace dither {

class Team {
 public:
  // Returns when all have come. `patience` is also how long the job may stand still.
  void join(const JobPlace& place, Seconds patience);
  // Returns when all are done.
  void leave();
  // Ends every rank. Returns only if there are no others.
  void abandon(const std::string& why);

  const Ranks& ranks() const { return ranks_; }
  bool first() const { return ranks_.rank == 0; }
  Membership membership();
  // For long work in which the hosts have nothing to tell each other.
  void note_activity();

  // Every rank's, by rank.
  std::vector<std::string> share(const std::string& text);
  template <class T>
  requires std::is_trivially_copyable_v<T> std::vector<T> share_value(const T& value) {
    std::vector<T> values;
    for (const std::string& bytes : share({reinterpret_cast<const char*>(&value), sizeof value})) {
      std::memcpy(&values.emplace_back(), bytes.data(), sizeof value);
    }
    return values;
  }
  double sum(double term);
  void wait_for_all() { share(""); }
  // Throws, naming the first difference, unless all ranks have the same facts.
  void require_same(const std::vector<std::string>& facts);

  // What make() returns on rank `owner`, which is a string or a vector. Only rank 0 gets it.
  template <class Make>
  auto fetch(int owner, const Make& make) {
    using Values = decltype(make());
    note_activity();
    if (first()) return owner == 0 ? make() : receive<Values>(owner);
    if (owner == ranks_.rank) send(0, make());
    return Values{};
  }
  // The same over links of its own, for one thread that works beside the main one.
  std::vector<float> fetch_aside(int owner, const std::function<std::vector<float>()>& make);

 private:
  template <class Values>
  void send(int rank, const Values& values) {
    talk(rank, [&](const Socket& link) {
      return link.send(values.data(), values.size() * sizeof values[0]);
    });
  }
  template <class Values = std::string>
  Values receive(int rank) {
    std::optional<Values> values;
    talk(rank, [&](const Socket& link) { return (values = link.receive<Values>()).has_value(); });
    return std::move(*values);
  }
  void talk(int rank, const std::function<bool(const Socket&)>& exchange);
  [[noreturn]] void lose(int rank) const;

  Ranks ranks_;
  bool own_gpu_only_ = false;
  std::vector<std::string> hosts_{host_name()};
  std::vector<Socket> links_, side_links_;
  std::optional<Watch> watch_;
};

// This process's.
Team& team();

// To stderr. A reader that has gone, or a full disk, is no reason to stop.
inline void print_note(const std::string& text) { std::fputs(text.c_str(), stderr); }

// A line on stderr, from rank 0 alone.
template <class... Args>
void announce(fmt::format_string<Args...> message, Args&&... args) {
  if (team().first()) print_note(fmt::format(message, std::forward<Args>(args)...) + '\n');
}

}  // namespace dither
