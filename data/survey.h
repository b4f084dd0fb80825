// What decoding all of a split's images has shown, and how many may be unreadable.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "data/image.h"
#include "kernels/core/error.h"

namespace dither {

// A pack or a disk has failed. That is no fault of one image, so nothing is put in its place.
struct StorageError : Error {
  using Error::Error;
};

// The message of the Error that `action` throws, or "". A StorageError passes through.
std::string problem_of(const std::function<void()>& action);

// All are counted, and the first few are named.
struct Skipped {
  struct Item {
    std::string name, why;
  };
  static constexpr std::size_t kMostNamed = 100;

  void add(std::string name, std::string why);
  void add(const Skipped& more);

  Index count = 0;
  std::vector<Item> named;
};

struct Survey {
  std::map<ImageSize, Index> sizes;  // with the number of images of each
  Skipped unreadable;
};

constexpr double kDefaultMaxUnreadable = 1;

// Throws if more than `percent` of the images are unreadable. Unless that is 0, a few always pass.
void require_few_unreadable(const Skipped& unreadable, Index images, double percent);

}  // namespace dither
