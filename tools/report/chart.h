// A line chart, as SVG.
#pragma once

#include <string>
#include <vector>

namespace dither::report {

struct Chart {
  struct Mark {
    double x, y, low, high;  // an infinite y stands for a divergence
  };
  struct Line {
    std::string label;
    std::size_t style;
    std::vector<Mark> marks;  // by x
  };

  std::string title, x_label, y_label;
  bool log_x = false;
  bool dots = false;
  // The y axis leaves out this share at the start of each line, and what is more than
  // `ceiling` times the median. Otherwise one wild run would flatten the rest.
  double skipped_share = 0;
  double ceiling = 10;
  std::vector<Line> lines;
};

// How each of them begins.
constexpr std::string_view kSvgStart = R"(<svg xmlns="http://www.w3.org/2000/svg" class="dither")";

// For a file of its own, or inside a page.
std::string to_svg(const Chart& chart);

}  // namespace dither::report
