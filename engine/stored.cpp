#include "engine/stored.h"

#include <algorithm>

namespace dither {
namespace {

// The same rows at another length: cut short, or filled with zeros.
std::vector<float> with_shape(std::span<const float> values, Index old_cols, Index rows,
                              Index cols) {
  std::vector<float> result(rows * cols);
  for (Index row = 0; row < std::min(rows, std::ssize(values) / old_cols); ++row) {
    std::copy_n(&values[row * old_cols], std::min(cols, old_cols), &result[row * cols]);
  }
  return result;
}

}  // namespace

void StoredTensor::upload(Device& device, const std::vector<float>& values) const {
  if (rows * cols == tensor.elements()) return device.upload(tensor, values);
  device.upload(tensor, with_shape(values, cols, tensor.rows, tensor.cols));
}

std::vector<float> StoredTensor::download(Device& device) const {
  const std::vector<float> values = device.download<float>(tensor);
  return unpadded(values.data());
}

std::vector<float> StoredTensor::unpadded(const float* values) const {
  return with_shape({values, values + tensor.elements()}, tensor.cols, rows, cols);
}

void StoredTensor::load(Device& device, const SafetensorsFile& file) const {
  if (tensor) upload(device, file.read<float>(name, {rows, cols}));
}

}  // namespace dither
