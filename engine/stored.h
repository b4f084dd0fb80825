// A matrix on the device as a file holds it: named, in fp32, without its padding.
#pragma once

#include <string>
#include <vector>

#include "engine/device.h"
#include "engine/safetensors.h"

namespace dither {

struct StoredTensor {
  std::string name;
  Tensor tensor;  // empty on every rank but the owner
  Index rows, cols;
  int owner = 0;

  void upload(Device& device, const std::vector<float>& values) const;
  std::vector<float> download(Device& device) const;
  // From a copy of `tensor` on the host.
  std::vector<float> unpadded(const float* values) const;

  void load(Device& device, const SafetensorsFile& file) const;
};

}  // namespace dither
