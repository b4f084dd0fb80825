// Tensors that lie with their owners, on their way to rank 0.
#pragma once

#include "engine/stored.h"

namespace dither {

// Empty on the other ranks.
std::vector<float> collect(Device& device, const StoredTensor& tensor);

// Rank 0 writes `tensors` after what `writer` holds, with one of them on its host at a time. All
// return once the file is whole.
void write_collected(Device& device, const std::vector<StoredTensor>& tensors,
                     SafetensorsWriter writer, const fs::path& path, const Metadata& metadata = {});

}  // namespace dither
