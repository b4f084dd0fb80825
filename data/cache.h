// The packs that are made on a source's first use.
#pragma once

#include "data/observer.h"
#include "data/shards.h"

namespace dither {

// Opens the pack of these shards, after `write` has made it if there is none or they have changed.
// Of several processes that ask at once, one writes and the others wait.
Data open_cached_pack(const Shards& shards, const fs::path& label_file, const Observer& observer,
                      const std::function<void(const fs::path&)>& write);

}  // namespace dither
