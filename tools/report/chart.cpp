#include "tools/report/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "tools/report/axis.h"
#include "tools/report/markup.h"

namespace dither::report {
namespace {

using Mark = Chart::Mark;

constexpr double kWidth = 640, kLeft = 64, kRight = 620, kTop = 40, kBottom = 330;
constexpr double kLegendTop = 392, kLegendRow = 18;
constexpr std::size_t kLettersInHalfARow = 42, kLettersInARow = 88;

// Okabe and Ito's colours, which stay apart for the colour-blind.
constexpr std::array kColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                              "#e69f00", "#56b4e9", "#000000"};
constexpr std::array kDashes{"none", "7 3", "2 3", "9 3 2 3"};

Axis x_axis(const Chart& chart) {
  std::vector<double> values;
  for (const Chart::Line& line : chart.lines) {
    for (const Mark& mark : line.marks) values.push_back(mark.x);
  }
  return chart.log_x ? Axis::logarithmic(values, kLeft, kRight)
                     : Axis::linear(0, std::ranges::max(values), kLeft, kRight);
}

Axis y_axis(const Chart& chart) {
  std::vector<Mark> marks;
  for (const Chart::Line& line : chart.lines) {
    std::ranges::copy_if(line.marks, std::back_inserter(marks), [&](const Mark& mark) {
      return std::isfinite(mark.y) && mark.x >= chart.skipped_share * line.marks.back().x;
    });
  }
  if (marks.empty()) return Axis::linear(0, 1, kBottom, kTop);
  std::ranges::sort(marks, {}, &Mark::y);
  const double median = marks[(marks.size() - 1) / 2].y;
  double most = median;
  for (const Mark& mark : marks) {
    for (const double value : {mark.y, mark.high}) {
      if (value <= chart.ceiling * median) most = std::max(most, value);
    }
  }
  return Axis::linear(std::ranges::min(marks, {}, &Mark::low).low, most, kBottom, kTop);
}

std::string text(double x, double y, const char* attributes, const std::string& words) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" {}>{}</text>)", x, y, attributes,
                     escaped(words));
}

// The whole of it is in the tooltip.
std::string shortened(const std::string& words) {
  if (words.size() <= kLettersInARow) return words;
  return words.substr(0, kLettersInARow / 3) + "…" +
         words.substr(words.size() - 2 * kLettersInARow / 3);
}

std::string frame(const Chart& chart, const Axis& x, const Axis& y) {
  const char* centred = R"(text-anchor="middle")";
  std::string grid, svg = text(kLeft, 24, R"(font-weight="bold")", shortened(chart.title));
  for (const auto& [value, label] : x.ticks) {
    grid += fmt::format("M{:.1f} {}V{}", x.pixel(value), kTop, kBottom);
    svg += text(x.pixel(value), kBottom + 17, centred, label);
  }
  for (const auto& [value, label] : y.ticks) {
    grid += fmt::format("M{} {:.1f}H{}", kLeft, y.pixel(value), kRight);
    svg += text(kLeft - 7, y.pixel(value) + 4, R"(text-anchor="end")", label);
  }
  svg += text((kLeft + kRight) / 2, kBottom + 37, centred, chart.x_label);
  svg += text(-(kTop + kBottom) / 2, 16, R"-(text-anchor="middle" transform="rotate(-90)")-",
              chart.y_label);
  return svg + fmt::format(R"(<path d="{}" stroke="#e6e6e6"/>)"
                           R"(<path d="M{} {}V{}H{}" fill="none" stroke="#777"/>)",
                           grid, kLeft, kTop, kBottom, kRight);
}

// At most one mark to a pixel.
std::vector<Mark> in_pixels(const Chart::Line& line, const Axis& x, const Axis& y) {
  std::vector<Mark> marks;
  for (const Mark& mark : line.marks) {
    const bool has_room = marks.empty() || x.pixel(mark.x) - marks.back().x >= 1;
    if (std::isfinite(mark.y) && (has_room || &mark == &line.marks.back()))
      marks.push_back({x.pixel(mark.x), y.pixel(mark.y), y.pixel(mark.low), y.pixel(mark.high)});
  }
  return marks;
}

// In a viewport of its own, which cuts them off at the frame.
std::string band_and_curve(std::vector<Mark> marks, const std::string& pen) {
  const auto pair = [](double x, double y) { return fmt::format("{:.1f},{:.1f} ", x, y); };
  std::string curve, band;
  for (const Mark& mark : marks) curve += pair(mark.x, mark.y);
  if (std::ranges::any_of(marks, [](const Mark& mark) { return mark.low != mark.high; })) {
    for (const Mark& mark : marks) band += pair(mark.x, mark.high);
    std::ranges::reverse(marks);
    for (const Mark& mark : marks) band += pair(mark.x, mark.low);
    band = fmt::format(R"(<polygon points="{}" opacity="0.16" pointer-events="none"/>)", band);
  }
  return fmt::format(R"(<svg x="{0}" y="{1}" width="{2}" height="{3}" viewBox="{0} {1} {2} {3}">)"
                     R"({4}<polyline points="{5}" {6}/></svg>)",
                     kLeft, kTop, kRight - kLeft, kBottom - kTop, band, curve, pen);
}

// A triangle stands for a value above the frame, and a cross for a divergence.
std::string dots(const Chart::Line& line, const Axis& x, const Axis& y, const std::string& pen) {
  std::string svg;
  for (const Mark& mark : line.marks) {
    const double across = x.pixel(mark.x);
    if (!std::isfinite(mark.y)) {
      svg += fmt::format(R"(<path d="M{:.1f} {}m-4-4l8 8m0-8l-8 8" {}/>)", across, kTop, pen);
    } else if (mark.y > y.end) {
      svg += fmt::format(R"(<path d="M{:.1f} {}m0-5l5 8h-10z"/>)", across, kTop);
    } else {
      svg += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3"><title>{:.4g}</title></circle>)",
                         across, y.pixel(mark.y), mark.y);
    }
  }
  return svg;
}

}  // namespace

std::string to_svg(const Chart& chart) {
  const Axis x = x_axis(chart), y = y_axis(chart);
  const auto is_short = [](const auto& line) { return line.label.size() <= kLettersInHalfARow; };
  const std::size_t columns = std::ranges::all_of(chart.lines, is_short) ? 2 : 1;
  const std::size_t rows = (chart.lines.size() + columns - 1) / columns;
  std::string svg = fmt::format(
      R"({0} width="{1}" height="{2}" viewBox="0 0 {1} {2}" role="img" aria-label="{3}" )"
      R"(font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#222">)"
      R"(<rect width="100%" height="100%" fill="#fff"/>{4})",
      kSvgStart, kWidth, kLegendTop + kLegendRow * static_cast<double>(rows), escaped(chart.title),
      frame(chart, x, y));
  for (std::size_t i = 0; i < chart.lines.size(); ++i) {
    const Chart::Line& line = chart.lines[i];
    const char* colour = kColours[line.style % kColours.size()];
    const std::string pen =
        fmt::format(R"(fill="none" stroke="{}" stroke-width="1.8" stroke-dasharray="{}")", colour,
                    kDashes[line.style / kColours.size() % kDashes.size()]);
    const double left = kLeft + (i < rows ? 0 : (kRight - kLeft) / 2);
    const double baseline = kLegendTop + kLegendRow * static_cast<double>(i % rows);
    svg += fmt::format(
        "\n<g class=\"line\" fill=\"{}\"><title>{}</title>{}{}<path d=\"M{} {}h22\" {}/>{}</g>",
        colour, escaped(line.label), band_and_curve(in_pixels(line, x, y), pen),
        chart.dots || line.marks.size() == 1 ? dots(line, x, y, pen) : "", left, baseline - 4, pen,
        text(left + 28, baseline, R"(fill="#222")", shortened(line.label)));
  }
  return svg + "</svg>\n";
}

}  // namespace dither::report
