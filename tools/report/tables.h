// What a report finds, as lists of rows. docs/reports.md defines each figure.
#pragma once

#include "tools/output/figures.h"
#include "tools/report/families.h"

namespace dither::report {

// `best`, `target`, `cost`, `settings` and `runs`. Without a `target_loss`, each contest has the
// highest loss that one of its best rates ends at.
Figures make_tables(const std::vector<Family>& families, std::optional<double> target_loss);

// A row for each point of each curve.
Figures curve_rows(const Series& series);

// For reading: without the columns that are null throughout.
Figures without_empty_columns(Figures rows);

}  // namespace dither::report
