// Inception's statistics as an .npz file with `mu` and `sigma`, which is how others publish them.
#pragma once

#include <optional>

#include "engine/files.h"
#include "models/inception_input.h"
#include "tools/evaluation/statistics.h"

namespace dither {

struct StoredStatistics : Statistics {
  // A file from elsewhere has neither.
  std::optional<FidProtocol> protocol;
  std::string inception;  // the checksum of the weights
};

// Nothing, if the file has neither `mu` nor `sigma`.
std::optional<StoredStatistics> read_statistics(const fs::path& path);
void write_statistics(const fs::path& path, const StoredStatistics& statistics);

}  // namespace dither
