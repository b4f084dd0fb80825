// The report as one HTML page, which loads nothing and runs no script.
#pragma once

#include "tools/output/figures.h"
#include "tools/report/plots.h"

namespace dither::report {

std::string make_page(const std::vector<Family>& families, const Figures& tables,
                      const AllPlots& plots);

}  // namespace dither::report
