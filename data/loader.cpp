#include "data/loader.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "data/crop.h"

namespace dither {
namespace {

constexpr std::uint32_t kAttempts = 32;
// Enough to ride out one huge image or one slow read.
constexpr Index kMostBatchesAhead = 4;
constexpr Index kMostBytesAhead = Index{256} << 20;

}  // namespace

Loader::Loader(const Dataset& dataset, Index image_size, std::uint64_t seed, Warn warn,
               LoaderOptions options)
    : dataset_(dataset),
      image_size_(image_size),
      warn_(std::move(warn)),
      options_(options),
      order_(dataset.size(), seed),
      workers_(options.threads) {}

void Loader::load(Index first, std::span<std::uint8_t> images, std::span<std::int32_t> labels) {
  const Index count = std::ssize(labels);
  if (count == 0) return;
  // Those of another call than the expected one are of no use.
  while (!ahead_.empty() &&
         (ahead_.front().first != first || ahead_.front().images.size() != labels.size())) {
    wait_for(ahead_.front());
    ahead_.pop_front();
  }
  Batch batch{first};
  if (ahead_.empty()) {
    start(batch, count, images.data());
  } else {
    batch = std::move(ahead_.front());
    ahead_.pop_front();
  }
  wait_for(batch);
  std::ranges::copy(batch.pixels, images.begin());
  start_ahead(first, count, std::move(batch.pixels));
  settle(batch, labels);
}

void Loader::start(Batch& batch, Index count, std::uint8_t* planes) {
  batch.images.reserve(count);
  for (Index place = batch.first; place < batch.first + count; ++place) {
    const Index image = order_.image_at(place);
    dataset_.expect(image);
    batch.images.push_back(workers_.submit([=, this] { return load_one(image, place, planes); }));
    planes += 3 * image_size_ * image_size_;
  }
}

void Loader::start_ahead(Index first, Index count, std::vector<std::uint8_t> spare) {
  if (options_.stride == 0) return;
  const Index bytes = count * 3 * image_size_ * image_size_;
  while (std::ssize(ahead_) < std::min(kMostBatchesAhead, kMostBytesAhead / bytes)) {
    const Index next = first + (std::ssize(ahead_) + 1) * options_.stride;
    Batch& batch = ahead_.emplace_back(Batch{next, std::exchange(spare, {})});
    batch.pixels.resize(bytes);
    start(batch, count, batch.pixels.data());
  }
}

void Loader::wait_for(const Batch& batch) {
  const auto before = std::chrono::steady_clock::now();
  // From the last, so that this thread is woken once and not for every image.
  std::for_each(batch.images.rbegin(), batch.images.rend(),
                [](const std::future<Loaded>& image) { image.wait(); });
  waited_seconds_ +=
      std::chrono::duration<double>(std::chrono::steady_clock::now() - before).count();
}

Loader::Loaded Loader::load_one(Index image, Index place, std::uint8_t* planes) const {
  Loaded loaded;
  for (std::uint32_t attempt = 0; attempt < kAttempts; ++attempt) {
    std::string problem =
        problem_of([&] { to_planes(centre_crop(dataset_.read(image), image_size_), planes); });
    if (problem.empty()) {
      loaded.image = image;
      break;
    }
    loaded.problems.emplace_back(image, std::move(problem));
    image = order_.substitute(place, attempt);
  }
  return loaded;
}

// On the caller's thread and in order, so that what is said does not depend on timing.
void Loader::settle(Batch& batch, std::span<std::int32_t> labels) {
  std::map<Index, std::string> problems;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const Loaded loaded = batch.images[i].get();
    if (!loaded.image) {
      fail("{} images in a row could not be read, such as {}: {}", kAttempts,
           dataset_.name(loaded.problems[0].first), loaded.problems[0].second);
    }
    labels[i] = dataset_.label(*loaded.image);
    problems.insert(loaded.problems.begin(), loaded.problems.end());
  }
  for (const auto& [image, cause] : problems) {
    if (!reported_.insert(image).second) continue;
    unreadable_.add(dataset_.name(image), cause);
    warn_(fmt::format("skipping {}: {}", dataset_.name(image), cause));
  }
  require_few_unreadable(unreadable_, dataset_.size(), options_.max_unreadable);
}

}  // namespace dither
