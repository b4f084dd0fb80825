// From a path to its splits, whichever of the forms in docs/data.md it has.
#pragma once

#include "data/packer.h"

namespace dither {

struct DataSettings {
  std::string path;
  std::string labels;      // a label file, if any
  std::string validation;  // another source, in place of the first one's own held-out split
  double max_unreadable = kDefaultMaxUnreadable;  // in percent
  Turning turning = Turning::all;
};

// A source that cannot be read at random is packed into the cache first.
Data open_data(const DataSettings& settings, const Observer& observer = {});

// Throws if a pack's crops are smaller than `image_size`, or it has many unreadable images.
void require_usable(const Data& data, const DataSettings& settings, Index image_size);

// The options' turning is taken from the settings.
void prepare(const DataSettings& settings, const fs::path& pack, PackOptions options,
             const Observer& observer = {});

}  // namespace dither
