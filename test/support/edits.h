// Changing a safetensors file, as a user's script or a bad disk might.
#pragma once

#include "engine/safetensors.h"

namespace dither::test {

using TensorEdit = std::function<void(const std::string& name, std::vector<float>& values)>;

// Stores the tensors of `from` in the order of their names, which is not Dither's.
inline void rewrite(const fs::path& from, const fs::path& to, const Metadata& metadata,
                    const TensorEdit& edit = {}) {
  const SafetensorsFile file(from);
  SafetensorsWriter writer;
  for (const std::string& name : file.names()) {
    std::vector<float> values = file.read<float>(name, file.dimensions(name));
    if (edit) edit(name, values);
    writer.add(name, file.dimensions(name), values);
  }
  writer.write(to, metadata);
}

inline void flip_bit(const fs::path& path, std::size_t place, int bit = 0) {
  std::string bytes = read_file(path);
  bytes.at(place) = static_cast<char>(bytes.at(place) ^ (1 << bit));
  write_file(path, bytes);
}

}  // namespace dither::test
