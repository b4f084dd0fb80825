#include "tools/report/report.h"

#include <set>

#include "kernels/core/error.h"
#include "tools/cluster/team.h"
#include "tools/report/chart.h"
#include "tools/report/markup.h"
#include "tools/report/page.h"
#include "tools/report/tables.h"

namespace dither::report {
namespace {

// An earlier report's other plots would pass for this one's.
void write_plots(const fs::path& folder, const AllPlots& plots) {
  std::set<fs::path> earlier{fs::directory_iterator(folder), fs::directory_iterator()};
  const auto write = [&](const Plots& some) {
    for (const Plot& plot : some) {
      const fs::path path = folder / (plot.name + ".svg");
      write_file(path, plot.svg);
      earlier.erase(path);
    }
  };
  write(plots.leaders);
  write(plots.rates);
  for (const Plots& some : plots.families) write(some);
  for (const fs::path& path : earlier) {
    const std::string name = path.filename();
    const bool named_by_us =
        name.ends_with("-steps.svg") || name.ends_with("-time.svg") || name.ends_with("-rate.svg");
    if (named_by_us && read_file(path).starts_with(kSvgStart)) fs::remove(path);
  }
}

void write_curves(const fs::path& path, const std::vector<Family>& families) {
  AtomicFile file(path);
  bool begun = false;
  for (const Family& family : families) {
    for (const Series& series : family.series) {
      const Figures rows = curve_rows(series);
      if (!rows.empty() && !std::exchange(begun, true)) file.write(csv_header(rows));
      file.write(csv_body(rows));
    }
  }
  file.commit();
}

}  // namespace

Figures write_report(const std::vector<std::string>& paths, const fs::path& page,
                     std::optional<double> target_loss) {
  require(page.extension() == ".html", "--out {} should end in .html", page.string());
  const std::vector<Run> runs = read_runs(paths);
  const std::vector<Family> families = group_runs(runs);
  Figures tables = make_tables(families, target_loss);
  const AllPlots plots = draw_plots(families);

  const fs::path folder = page.parent_path() / (page.stem().string() + "-files");
  fs::create_directories(folder);
  write_file(page, make_page(families, tables, plots));
  write_plots(folder, plots);
  for (const auto& table : tables.items())
    write_file(folder / (table.key() + ".csv"),
               csv_header(table.value()) + csv_body(table.value()));
  write_curves(folder / "curves.csv", families);
  announce("report: {}, and its SVG and CSV files in {}", page.string(), folder.string());
  return tables;
}

std::string summary(const Figures& tables) {
  Figures shown;
  for (const char* name : {"best", "target", "cost"})
    shown[name] = without_empty_columns(tables[name]);
  return to_text(shown);
}

}  // namespace dither::report
