// Users' text and rows of figures, as HTML, SVG and CSV. Text stays text in each.
#pragma once

#include "tools/output/figures.h"

namespace dither::report {

// For an element's content or a quoted attribute.
std::string escaped(const std::string& text);

// The columns are the first row's keys.
std::string html_table(const Figures& rows);
std::string csv_header(const Figures& rows);
std::string csv_body(const Figures& rows);

std::string base64(std::string_view bytes);

}  // namespace dither::report
