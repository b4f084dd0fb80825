#include "tools/report/report.h"

#include <fmt/format.h>

#include <sstream>

#include "tools/commands/command.h"

namespace dither {
namespace {

class Report final : public Command {
 public:
  Description describe() const override {
    return {"report", "Plot and compare runs, on one HTML page and in SVG and CSV files.",
            "dither report runs/adam runs/muon --out muon.html", "runs"};
  }

  Flags flags() override {
    return {text_flag("runs", runs_, "RUN...", "Run folders, or folders that hold some"),
            path_flag("out", out_, "The page. Its other files go into a folder beside it"),
            amount_flag("target-loss", target_loss_, "LOSS",
                        "Count steps and hours to this; by default one that all optimizers reach"),
            toggle_flag("json", json_, "Print all tables, as JSON")};
  }

  int run(const FlagValues&) override {
    std::vector<std::string> paths;
    std::istringstream words(runs_);
    for (std::string path; std::getline(words, path, '\0');) paths.push_back(path);
    const Figures tables = report::write_report(paths, out_, target_loss_);
    fmt::print("{}", json_ ? tables.dump() + '\n' : report::summary(tables));
    return kSuccess;
  }

 private:
  std::string runs_;  // with a NUL between them
  std::string out_ = "report.html";
  std::optional<double> target_loss_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> report_command() { return std::make_unique<Report>(); }

}  // namespace dither
