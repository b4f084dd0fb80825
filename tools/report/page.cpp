#include "tools/report/page.h"

#include <fmt/format.h>

#include "kernels/core/error.h"
#include "tools/report/markup.h"
#include "tools/report/pictures.h"
#include "tools/report/tables.h"

namespace dither::report {
namespace {

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Dither report</title>
<style>
body { font: 15px/1.45 Helvetica, Arial, sans-serif; color: #222; background: #fff;
       max-width: 1320px; margin: 2em auto; padding: 0 1em }
h2 { margin: 1.6em 0 .3em; border-bottom: 1px solid #ccc }
p { color: #555; max-width: 62em; margin: .4em 0 .8em }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { padding: .25em .7em; text-align: right; border-bottom: 1px solid #e6e6e6 }
td { white-space: nowrap }
.words { text-align: left }
.row { display: flex; flex-wrap: wrap; gap: 16px; align-items: flex-start; margin-top: 1em }
.dither { max-width: 100%; height: auto }
.dither:has(.line:hover) .line:not(:hover) { opacity: .15 }
figure { margin: 0; width: 420px; max-width: 100% }
img { width: 100% }
figcaption { font-size: 13px; overflow-wrap: anywhere }
</style>
<h1>Dither report</h1>
)";

std::string row_of(const std::string& items) {
  return items.empty() ? "" : fmt::format("<div class=\"row\">\n{}</div>\n", items);
}

std::string row_of(const Plots& plots) {
  std::string items;
  for (const Plot& plot : plots) items += plot.svg;
  return row_of(items);
}

// `about` is HTML.
std::string section(const std::string& title, const std::string& about, const std::string& body) {
  if (body.empty()) return "";
  return fmt::format("<h2>{}</h2>\n<p>{}</p>\n{}", escaped(title), about, body);
}

// Of its lowest seed that has one.
std::string sample_figure(const Series& series) {
  for (const Run* run : series.runs) {
    if (run->samples.empty()) continue;
    const std::string caption = escaped(fmt::format(
        "{}, seed {}, {}", series.label, run->flags.at("seed"), run->samples.filename().string()));
    try {
      return fmt::format(
          "<figure><img alt=\"Samples\" src=\"{}\"><figcaption>{}</figcaption></figure>\n",
          picture_url(run->samples), caption);
    } catch (const Error& error) {
      return fmt::format("<figure>{}: {}</figure>\n", caption, escaped(error.what()));
    }
  }
  return "";
}

}  // namespace

std::string make_page(const std::vector<Family>& families, const Figures& tables,
                      const AllPlots& plots) {
  const auto table = [&](const char* name) {
    return html_table(without_empty_columns(tables[name]));
  };
  std::string page(kHead), samples;
  page += fmt::format(
      "<p>Runs: {}. Those that differ only in their seed are taken together: a line is their mean, "
      "a band goes from the least to the most, and <i>sd</i> is their standard deviation. The "
      "training loss at a step is the mean of the last tenth of the steps so far, or of {} at "
      "most.</p>\n",
      tables["runs"].size(), kLongestWindow);
  page += section("Each optimizer at its best rate",
                  "Below 1, a figure <i>over adam</i> is better than Adam's. A rate at which a run "
                  "has diverged is never the best. Point at a legend to single out its line.",
                  table("best") + row_of(plots.leaders));
  page += section("Steps and hours to a loss",
                  "Where the mean training loss first comes down to the target.", table("target"));
  page += section("What a step costs",
                  "From the runs' own clocks, without evaluations and checkpoints. The overhead is "
                  "over Adam's step, and takes the machine to have been equally busy.",
                  table("cost"));
  for (const Family& family : families) samples += sample_figure(family.leader());
  page += section("Samples", "The newest grid of each optimizer's best rate.", row_of(samples));
  page += section("Rates", "A cross is a divergence, and a triangle a value above the frame.",
                  row_of(plots.rates));
  for (std::size_t i = 0; i < families.size(); ++i) {
    if (families[i].series.size() == 1) continue;
    samples.clear();
    for (const Series& series : families[i].series) samples += sample_figure(series);
    page += section(families[i].label, "Every rate.", row_of(plots.families[i]) + row_of(samples));
  }
  page += section("All settings", "At the last step, over the runs that have reached it.",
                  table("settings"));
  page += section("All runs", "Each with its last figures.", table("runs"));
  return page + "</html>\n";
}

}  // namespace dither::report
