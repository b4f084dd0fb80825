#pragma once

#include <functional>
#include <string>

#include "kernels/core/portable.h"

namespace dither {

// Hears of long work on data, on the thread that asked for it.
struct Observer {
  std::function<void(const std::string&)> say = [](const std::string&) {};
  // After each image. `share` is about how much of the work is done.
  std::function<void(Index images, double share)> advance = [](Index, double) {};
};

}  // namespace dither
