// Ways to look at a whole split. Each decodes on all cores.
#pragma once

#include "data/dataset.h"
#include "data/observer.h"

namespace dither {

// A pack knows its own.
Survey survey_of(const Dataset& dataset, const Observer& observer);

// Up to 64 crops, spread evenly over the split. Unreadable ones are black.
Image preview_grid(const Dataset& dataset, Index image_size);

// Writes `images` U8 [n, 3, size, size] and `labels` I64 [n], without the unreadable ones.
void export_images(const Dataset& dataset, Index image_size, const fs::path& file,
                   const Observer& observer);

}  // namespace dither
