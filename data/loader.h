// Turns a data set into batches. Each epoch is a shuffle of all images, epochs follow each other
// without a gap, and the image at a place in that sequence depends on nothing but the seed.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>

#include "data/dataset.h"

namespace dither {

class Loader {
 public:
  using Warn = std::function<void(const std::string&)>;

  Loader(const Dataset& dataset, Index image_size, std::uint64_t seed, Warn warn);

  // Decodes those from place `first` of the endless sequence on, on all cores: images [n, 3, size,
  // size] and n labels. An image that cannot be read is reported once, and a random one takes its
  // place.
  void load(Index first, std::span<std::uint8_t> images, std::span<std::int32_t> labels);

 private:
  Index image_at(Index position);
  Index load_one(Index image, Index position, std::uint8_t* planes,
                 std::map<Index, std::string>& problems) const;

  const Dataset& dataset_;
  Index image_size_;
  std::uint64_t seed_;
  Warn warn_;
  Index epoch_ = -1;
  std::vector<Index> order_;
  std::set<Index> reported_;
};

}  // namespace dither
