// What `inspect` and `prepare` tell of a data set.
#pragma once

#include "data/dataset.h"
#include "tools/output/figures.h"

namespace dither {

// Both splits must have their surveys. Unless they are `whole`, tables stop after 20 rows.
Figures describe_data(const Data& data, bool whole);

}  // namespace dither
