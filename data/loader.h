// Turns a data set into batches, in the order of data/order.h.
#pragma once

#include <atomic>
#include <set>
#include <span>

#include "data/dataset.h"
#include "data/order.h"
#include "data/workers.h"

namespace dither {

struct LoaderOptions {
  // How far each call's first place is from that of the call before. If this is given, the next few
  // batches are decoded in the background.
  Index stride = 0;
  double max_unreadable = kDefaultMaxUnreadable;  // in percent
  int threads = usable_cores();
};

class Loader {
 public:
  using Warn = std::function<void(const std::string&)>;

  Loader(const Dataset& dataset, Index image_size, std::uint64_t seed, Warn warn,
         LoaderOptions options = {});

  // Those from place `first` on: images [n, 3, size, size] and n labels. An image that cannot be
  // read is reported once, and a random one takes its place. Throws if that happens to many.
  void load(Index first, std::span<std::uint8_t> images, std::span<std::int32_t> labels);

  // How many different images were unreadable so far.
  Index unreadable() const { return unreadable_.count; }

 private:
  struct Loaded {
    std::optional<Index> image;
    const std::uint8_t* planes = nullptr;
    std::vector<std::pair<Index, std::string>> problems;
  };
  struct Batch {
    Index first = 0;
    std::unique_ptr<std::uint8_t[]> buffer;
    // The buffer, until the caller waits for the batch; what is decoded after that needs no copy.
    std::atomic<std::uint8_t*> target;
    std::vector<std::future<Loaded>> images;
  };

  void start(Index first, Index count, std::uint8_t* target,
             std::unique_ptr<std::uint8_t[]> buffer);
  void start_ahead(Index first, Index count, std::unique_ptr<std::uint8_t[]> spare);
  static void wait_for(const Batch& batch);
  Loaded load_one(Index image, Index place, const Batch& batch) const;
  void settle(const std::vector<Loaded>& batch, std::span<std::int32_t> labels);

  const Dataset& dataset_;
  Index image_size_, image_bytes_;
  Warn warn_;
  LoaderOptions options_;
  Order order_;
  std::set<Index> reported_;
  Skipped unreadable_;
  std::deque<Batch> batches_;
  Workers workers_;  // last, so that they stop before what they use goes
};

}  // namespace dither
