#include "data/loader.h"

#include <numeric>

#include "data/crop.h"
#include "kernels/core/error.h"
#include "kernels/core/random.h"

namespace dither {
namespace {

constexpr std::uint32_t kAttempts = 32;
constexpr Index kNoImage = -1;

Index draw_below(const Random& random, std::uint32_t index, Index bound) {
  const Words words = random.words(index);
  return static_cast<Index>((std::uint64_t{words.a} << 32 | words.b) % bound);
}

void to_planes(const Image& image, std::uint8_t* planes) {
  const Index area = image.width * image.height;
  const std::uint8_t* pixels = image.pixels.data();
#pragma omp simd
  for (Index i = 0; i < area; ++i) {
    planes[i] = pixels[3 * i];
    planes[area + i] = pixels[3 * i + 1];
    planes[2 * area + i] = pixels[3 * i + 2];
  }
}

}  // namespace

Loader::Loader(const Dataset& dataset, Index image_size, std::uint64_t seed, Warn warn)
    : dataset_(dataset),
      image_size_(image_size),
      seed_(seed),
      warn_(std::move(warn)),
      order_(dataset.size()) {}

Index Loader::image_at(Index position) {
  const Index epoch = position / dataset_.size();
  if (epoch != epoch_) {
    // Not std::shuffle, whose result differs between standard libraries.
    const Random random{seed_, Purpose::order, epoch};
    std::iota(order_.begin(), order_.end(), 0);
    for (Index i = dataset_.size() - 1; i > 0; --i) {
      std::swap(order_[i], order_[draw_below(random, i, i + 1)]);
    }
    epoch_ = epoch;
  }
  return order_[position % dataset_.size()];
}

// Returns the image that it loaded in the end.
Index Loader::load_one(Index image, Index position, std::uint8_t* planes,
                       std::map<Index, std::string>& problems) const {
  for (std::uint32_t attempt = 0; attempt < kAttempts; ++attempt) {
    try {
      to_planes(centre_crop(dataset_.read(image), image_size_), planes);
      return image;
    } catch (const std::exception& error) {
#pragma omp critical
      problems[image] = error.what();
    }
    image = draw_below({seed_, Purpose::substitute, position}, attempt, dataset_.size());
  }
  return kNoImage;
}

void Loader::load(Index first, std::span<std::uint8_t> images, std::span<std::int32_t> labels) {
  const Index count = std::ssize(labels);
  std::vector<Index> chosen(count);
  for (Index i = 0; i < count; ++i) chosen[i] = image_at(first + i);

  std::map<Index, std::string> problems;
#pragma omp parallel for schedule(dynamic)
  for (Index i = 0; i < count; ++i) {
    chosen[i] =
        load_one(chosen[i], first + i, &images[i * 3 * image_size_ * image_size_], problems);
  }

  for (Index i = 0; i < count; ++i) {
    if (chosen[i] == kNoImage) {
      fail("{} images in a row could not be read, such as {}: {}", kAttempts,
           dataset_.name(problems.begin()->first), problems.begin()->second);
    }
    labels[i] = dataset_.label(chosen[i]);
  }
  for (const auto& [image, cause] : problems) {
    if (reported_.insert(image).second)
      warn_(fmt::format("skipping {}: {}", dataset_.name(image), cause));
  }
}

}  // namespace dither
