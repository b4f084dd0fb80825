// Sets of images to evaluate on.
#pragma once

#include "data/source.h"
#include "engine/ranks.h"

namespace dither {

// Any source of data gives its held-out split, or else all of it. An .npz file gives `arr_0`.
// Throws if a pack's crops are smaller than `image_size`.
std::unique_ptr<Dataset> open_images(const DataSettings& settings, Index image_size = 0);

struct ReadImage {
  Image image{0, 0};
  std::string problem;  // if it is unreadable
};
// Decoded on all cores, and cropped as for training unless `size` is 0.
std::vector<ReadImage> read_images(const Dataset& dataset, std::span<const Index> numbers,
                                   Index size);
std::vector<Index> numbers_in(Share share);

void announce_left_out(const Skipped& unreadable, Index images);

// Of the bytes of all its files, in their order. The ranks share the work.
std::uint64_t content_hash(const Dataset& dataset);

}  // namespace dither
