// Which charts a report has.
#pragma once

#include "tools/report/families.h"

namespace dither::report {

struct Plot {
  std::string name;  // for its file
  std::string svg;
};
using Plots = std::vector<Plot>;

struct AllPlots {
  Plots leaders;                // each family's best rate, against steps and time
  Plots rates;                  // each family's last figures, against its rate
  std::vector<Plots> families;  // all rates of each, unless it has only one
};

AllPlots draw_plots(const std::vector<Family>& families);

}  // namespace dither::report
