#include "test/gpusim/hazards/timeline.h"

#include <algorithm>

namespace gpusim {
namespace {

struct Running {
  Timeline* timeline;
  const Moment* moment;
  const Running* within;
};

// Guarded by the runtime's lock, under which all work runs.
const Running* running = nullptr;

}  // namespace

void StreamClock::join(const StreamClock& other) {
  for (const auto& [stream, serial] : other.serials) {
    serials[stream] = std::max(serials[stream], serial);
  }
}

bool StreamClock::covers(StreamId stream, uint64_t serial) const {
  const auto found = serials.find(stream);
  return found != serials.end() && found->second >= serial;
}

void Timeline::run(const Moment& moment, const std::function<void()>& work) {
  struct Scope : Running {
    ~Scope() { running = within; }
  };
  const Scope scope{{this, &moment, running}};
  running = &scope;
  work();
}

void Timeline::forget(const StreamClock& past) {
  for (auto& [stream, entries] : entries_) {
    while (!entries.empty() && past.covers(stream, entries.front().serial)) entries.pop_front();
  }
  std::erase_if(entries_, [](const auto& stream) { return stream.second.empty(); });
}

Footprints Timeline::rivals() {
  Footprints rivals;
  for (const Running* level = running; level; level = level->within) {
    for (const auto& [stream, entries] : level->timeline->entries_) {
      for (auto entry = entries.rbegin();
           entry != entries.rend() && !level->moment->clock.covers(stream, entry->serial);
           ++entry) {
        rivals.push_back(entry->footprint);
      }
    }
  }
  return rivals;
}

void Timeline::record(const std::shared_ptr<const Footprint>& footprint) {
  for (const Running* level = running; level; level = level->within) {
    level->timeline->entries_[level->moment->stream].push_back(
        {level->moment->serial(), footprint});
  }
}

}  // namespace gpusim
