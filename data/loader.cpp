#include "data/loader.h"

#include <algorithm>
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
      image_bytes_(3 * image_size * image_size),
      warn_(std::move(warn)),
      options_(options),
      order_(dataset.size(), seed),
      workers_(options.threads) {}

void Loader::load(Index first, std::span<std::uint8_t> images, std::span<std::int32_t> labels) {
  const Index count = std::ssize(labels);
  if (count == 0) return;
  // Those of another call than the expected one are of no use.
  while (!batches_.empty() &&
         (batches_.front().first != first || batches_.front().images.size() != labels.size())) {
    wait_for(batches_.front());
    batches_.pop_front();
  }
  if (batches_.empty()) start(first, count, images.data(), nullptr);
  Batch& batch = batches_.front();
  batch.target = images.data();
  wait_for(batch);

  std::vector<std::future<Loaded>> results = std::move(batch.images);
  std::unique_ptr<std::uint8_t[]> buffer = std::move(batch.buffer);
  batches_.pop_front();
  std::vector<Loaded> loaded(count);
  for (Index i = 0; i < count; ++i) {
    loaded[i] = results[i].get();
    std::uint8_t* planes = &images[i * image_bytes_];
    if (loaded[i].image && loaded[i].planes != planes)
      std::copy_n(loaded[i].planes, image_bytes_, planes);
  }
  start_ahead(first, count, std::move(buffer));
  settle(loaded, labels);
}

void Loader::start(Index first, Index count, std::uint8_t* target,
                   std::unique_ptr<std::uint8_t[]> buffer) {
  Batch& batch = batches_.emplace_back();
  batch.first = first;
  batch.buffer = std::move(buffer);
  batch.target = target;
  batch.images.reserve(count);
  for (Index place = first; place < first + count; ++place) {
    const Index image = order_.image_at(place);
    dataset_.expect(image);
    batch.images.push_back(
        workers_.submit([=, this, &batch] { return load_one(image, place, batch); }));
  }
}

void Loader::start_ahead(Index first, Index count, std::unique_ptr<std::uint8_t[]> spare) {
  if (options_.stride == 0) return;
  const Index bytes = count * image_bytes_;
  while (std::ssize(batches_) < std::min(kMostBatchesAhead, kMostBytesAhead / bytes)) {
    std::unique_ptr<std::uint8_t[]> buffer = std::exchange(spare, nullptr);
    if (!buffer) buffer = std::make_unique_for_overwrite<std::uint8_t[]>(bytes);
    std::uint8_t* target = buffer.get();
    start(first + (std::ssize(batches_) + 1) * options_.stride, count, target, std::move(buffer));
  }
}

void Loader::wait_for(const Batch& batch) {
  // From the last, so that this thread is woken once and not for every image.
  std::for_each(batch.images.rbegin(), batch.images.rend(),
                [](const std::future<Loaded>& image) { image.wait(); });
}

Loader::Loaded Loader::load_one(Index image, Index place, const Batch& batch) const {
  Loaded loaded;
  for (std::uint32_t attempt = 0; attempt < kAttempts; ++attempt) {
    std::string problem = problem_of([&] {
      const Image crop = centre_crop(dataset_.read(image), image_size_);
      std::uint8_t* planes = batch.target + (place - batch.first) * image_bytes_;
      to_planes(crop, planes);
      loaded.planes = planes;
    });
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
void Loader::settle(const std::vector<Loaded>& batch, std::span<std::int32_t> labels) {
  std::map<Index, std::string> problems;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const Loaded& loaded = batch[i];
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
