// A matrix on the device as a file holds it: named, in fp32, without its padding.
#pragma once

#include <string>
#include <vector>

#include "engine/device.h"
#include "engine/safetensors.h"

namespace dither {

struct StoredTensor {
  std::string name;
  Tensor tensor;
  Index rows, cols;

  void upload(Device& device, const std::vector<float>& values) const;
  std::vector<float> download(Device& device) const;

  void load(Device& device, const SafetensorsFile& file) const;
  // The values are fetched when the writer comes to them, so one tensor is on the host at a time.
  void save(Device& device, SafetensorsWriter& writer) const;
};

}  // namespace dither
