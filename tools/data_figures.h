// What `inspect` and `prepare` tell of a data set.
#pragma once

#include "data/dataset.h"
#include "tools/figures.h"

namespace dither {

// Both splits must have their surveys. Unless they are `whole`, tables stop after 20 rows.
Figures describe_data(const Data& data, bool whole);

// With control characters and stray bytes spelled out, so that a name stays one cell of a table.
std::string printable(const std::string& text);

}  // namespace dither
