// Traces a convolutional network. A layer is traced only once its output has a place, so that
// parallel branches write side by side and nothing is copied.
#pragma once

#include "engine/program.h"
#include "kernels/convolution/convolution.h"

namespace dither {

struct FeatureMaps {
  Tensor values;  // fp32 [images, channels, height · width]
  kernels::Extent extent;
};

struct Layer {
  Index images, channels;
  kernels::Extent extent;
  std::function<void(Program&, const Tensor&)> trace;
};

// relu(convolution + bias), for filters [1, outputs, inputs · area] and a bias [1, outputs, 1].
Layer convolution(const FeatureMaps& x, const Tensor& filters, const Tensor& bias,
                  kernels::Window window);
Layer pooling(const FeatureMaps& x, kernels::Pool::Kind kind, kernels::Window window);

// The layers' channels, one after another.
FeatureMaps join(Program& program, const std::vector<Layer>& layers);

}  // namespace dither
