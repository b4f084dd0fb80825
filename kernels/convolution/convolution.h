// The layers of a convolutional network, forward only and in fp32 on either device. Feature maps
// are [images, channels, height · width]. An output may be some of the channels of a wider one.
#pragma once

#include "kernels/core/context.h"

namespace dither::kernels {

struct Extent {
  int height = 1, width = 1;

  Index area() const { return Index{height} * width; }
};

struct Window {
  Extent size;
  int stride = 1;
  Extent padding{0, 0};  // on each side

  // The places that it takes on a map.
  Extent places(Extent map) const {
    return {(map.height + 2 * padding.height - size.height) / stride + 1,
            (map.width + 2 * padding.width - size.width) / stride + 1};
  }
};

// y[o] = Σ filters[o] · the window on x, with zeros as padding.
struct Convolve {
  static constexpr const char* kName = "convolve";
  static constexpr Source kSource{"convolution", "cuda.cpp"};
  In x;
  In filters;  // [1, outputs, inputs · the window's area]
  Out y;
  Extent extent;  // of x
  Window window;
};

// y[c] += bias[c]
struct AddBias {
  static constexpr const char* kName = "add_bias";
  static constexpr Source kSource{"convolution", "cuda.cpp"};
  In bias;  // [1, channels, 1]
  Out y;
};

// y = max(y, 0)
struct Rectify {
  static constexpr const char* kName = "rectify";
  static constexpr Source kSource{"convolution", "cuda.cpp"};
  Out y;
};

// Padding takes no part, not even in the count of a mean.
struct Pool {
  enum class Kind { max, mean };

  static constexpr const char* kName = "pool";
  static constexpr Source kSource{"convolution", "cuda.cpp"};
  In x;
  Out y;
  Extent extent;  // of x
  Window window;
  Kind kind;
};

void run(const Cpu& cpu, const Convolve& args);
void run(const Cpu&, const AddBias& args);
void run(const Cpu&, const Rectify& args);
void run(const Cpu&, const Pool& args);

void run(const Cuda& cuda, const Convolve& args);
void run(const Cuda& cuda, const AddBias& args);
void run(const Cuda& cuda, const Rectify& args);
void run(const Cuda& cuda, const Pool& args);

}  // namespace dither::kernels
