// The archives or Parquet files of a source, sorted into splits by their names.
#pragma once

#include "data/scan.h"

namespace dither {

struct Shards : Findings {
  fs::path source;
  std::vector<fs::path> train, held_out;
  bool parquet = false;
  double missing_percent = 0;  // of the training shards; the warning says which

  Index bytes() const;
  Scan scan(LabelFile& label_file, const TakeImage& take) const;
};

// Any file is taken for one. A folder has none if it holds images that are meant instead.
std::optional<Shards> find_shards(const fs::path& path);

}  // namespace dither
