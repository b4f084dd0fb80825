#include "tools/cluster/collect.h"

#include "tools/cluster/team.h"

namespace dither {

std::vector<float> collect(Device& device, const StoredTensor& tensor) {
  return team().fetch(tensor.owner, [&] { return tensor.download(device); });
}

void write_collected(Device& device, const std::vector<StoredTensor>& tensors,
                     SafetensorsWriter writer, const fs::path& path, const Metadata& metadata) {
  if (team().first()) {
    for (const StoredTensor& tensor : tensors) {
      writer.add(tensor.name, {tensor.rows, tensor.cols}, [&] { return collect(device, tensor); });
    }
    writer.write(path, metadata);
  } else {
    for (const StoredTensor& tensor : tensors) collect(device, tensor);
  }
  team().wait_for_all();
}

}  // namespace dither
