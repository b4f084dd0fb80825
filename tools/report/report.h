// From run folders to a page, and to a folder of SVG and CSV files beside it.
#pragma once

#include "engine/files.h"
#include "tools/output/figures.h"

namespace dither::report {

// Returns the tables. The folder of NAME.html is NAME-files.
Figures write_report(const std::vector<std::string>& paths, const fs::path& page,
                     std::optional<double> target_loss = {});

// Those of the tables that a terminal has room for.
std::string summary(const Figures& tables);

}  // namespace dither::report
