#include <algorithm>

#include "engine/environment.h"
#include "kernels/core/error.h"
#include "tools/cli/signals.h"
#include "tools/cluster/team.h"
#include "tools/commands/command.h"
#include "tools/output/figures.h"
#include "tools/report/report.h"
#include "tools/sweep/inputs.h"
#include "tools/sweep/scheduler.h"

namespace dither {
namespace {

class Sweep final : public Command {
 public:
  Description describe() const override {
    return {"sweep", "Train a grid of runs. The same command again continues them.",
            "dither sweep tools/experiments/post.json --data imagenet/", "file"};
  }

  Flags flags() override {
    Flags of_runs = as_given_.flags();
    std::ranges::find(of_runs, "gpus", &Flag::name)->help = "GPUs for each run; by default one";
    return Flags{path_flag("file", file_, "The sweep, in JSON; the command line wins over it"),
                 path_flag("out", out_, "Holds a folder for each run; by default runs/FILE"),
                 integer_flag("jobs", jobs_, 1, kMaxRanks,
                              "The most runs at once; by default all GPUs are used"),
                 integer_flag("index", index_, 0, INT32_MAX,
                              "Train only this run; by default SLURM_ARRAY_TASK_ID, if it is set"),
                 toggle_flag("list", list_, "Show the runs, and train none"),
                 toggle_flag("json", output_.json, "Print JSON")} +
           of_runs;
  }

  int run(const FlagValues& given) override {
    require(place_from_environment().ranks.count == 1,
            "a sweep starts its own processes; start it once, with --gpus for each run's GPUs");
    const std::vector<SweepRun> runs = chosen(all_runs(given));
    if (list_) {
      std::vector<Outcome> outcomes(runs.size());
      std::ranges::transform(runs, outcomes.begin(), recorded_outcome);
      print(runs, outcomes);
      return kSuccess;
    }
    const Machine machine = machine_for(runs, jobs_);
    check_inputs(runs);

    survive_failed_writes();
    catch_stop_signals();
    const std::vector<Outcome> outcomes = train_all(runs, machine);
    release_stop_signals();
    print(runs, outcomes);
    if (stop_signal() != 0 && !std::ranges::all_of(outcomes, is_final))
      return kSignalled + stop_signal();
    if (index_ < 0 && std::ranges::any_of(outcomes, is_final)) write_report();
    const auto went_wrong = [](Outcome outcome) {
      return !is_final(outcome) && outcome != Outcome::elsewhere;
    };
    return std::ranges::any_of(outcomes, went_wrong) ? kFailure : kSuccess;
  }

 private:
  std::vector<SweepRun> all_runs(FlagValues overrides) {
    const Flags of_runs = as_given_.flags();
    std::erase_if(overrides, [&](const auto& item) { return !has_flag(of_runs, item.first); });
    const Grid grid = read_grid(file_, of_runs);
    if (out_.empty()) out_ = grid.out;
    if (out_.empty()) out_ = "runs" / fs::path(file_).stem();
    require(!fs::exists(out_) || fs::is_directory(out_), "--out {} is not a folder", out_);
    return plan_runs(grid.points, overrides, out_);
  }

  std::vector<SweepRun> chosen(std::vector<SweepRun> runs) {
    const std::string task = variable("SLURM_ARRAY_TASK_ID");
    if (index_ < 0 && !task.empty()) index_ = parse_integer("index", task, 0, INT32_MAX);
    if (index_ < 0) return runs;
    require(index_ < std::ssize(runs), "there is no run {}: those of {} count from 0 to {}", index_,
            file_, runs.size() - 1);
    announce("this is run {} of those from 0 to {}", index_, runs.size() - 1);
    return {runs[index_]};
  }

  void print(const std::vector<SweepRun>& runs, const std::vector<Outcome>& outcomes) const {
    Figures rows;
    for (std::size_t i = 0; i < runs.size(); ++i) {
      rows.push_back({{"index", runs[i].index},
                      {"folder", runs[i].folder.root().string()},
                      {"state", word_for(outcomes[i])},
                      {"step", last_logged_step(runs[i])}});
    }
    output_.print({{"runs", rows}});
  }

  void write_report() const {
    const Figures tables = report::write_report({out_}, fs::path(out_) / "report.html");
    if (!output_.json) fmt::print("\n{}", report::summary(tables));
  }

  TrainSettings as_given_;
  std::string file_, out_;
  Index jobs_ = 0, index_ = -1;
  bool list_ = false;
  FigureOutput output_;
};

}  // namespace

std::unique_ptr<Command> sweep_command() { return std::make_unique<Sweep>(); }

}  // namespace dither
