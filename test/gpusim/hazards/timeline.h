// Which work the streams put in order, and what the rest has touched.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "test/gpusim/core/ranges.h"

namespace gpusim {

using StreamId = uintptr_t;

// For each stream, the serial number of its latest work that is certain to be over.
struct StreamClock {
  std::map<StreamId, uint64_t> serials;

  void join(const StreamClock& other);
  bool covers(StreamId stream, uint64_t serial) const;
};

// A piece of work's place among the streams. Its clock covers the work itself.
struct Moment {
  StreamId stream;
  StreamClock clock;

  uint64_t serial() const { return clock.serials.at(stream); }
};

struct Footprint {
  std::string name;
  Ranges read;
  Ranges written;
};

using Footprints = std::vector<std::shared_ptr<const Footprint>>;

// The device has one timeline. A graph, which is one moment there, has another for its nodes.
class Timeline {
 public:
  void run(const Moment& moment, const std::function<void()>& work);

  // Drops what no work, queued or still to come, can overlap.
  void forget(const StreamClock& past);

  // For the work that is running: what might run beside it, and the record of what it touched.
  static Footprints rivals();
  static void record(const std::shared_ptr<const Footprint>& footprint);

 private:
  struct Entry {
    uint64_t serial;
    std::shared_ptr<const Footprint> footprint;
  };
  std::map<StreamId, std::deque<Entry>> entries_;
};

}  // namespace gpusim
