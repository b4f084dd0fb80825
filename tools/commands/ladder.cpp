#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "engine/environment.h"
#include "kernels/core/card.h"
#include "kernels/core/module.h"
#include "tools/cli/arguments.h"
#include "tools/commands/command.h"
#include "tools/measure/bench.h"
#include "tools/trials/agreement.h"
#include "tools/trials/ladders.h"

namespace dither {
namespace {

struct Op {
  std::vector<RungCase> (*rungs)(Shape);
  Shape timed, counted;  // the default sides
};
constexpr std::array kOps{Op{gemm_rungs, {4096, 4096, 1024}, {256, 256, 256}},
                          Op{norm_rungs, {64, 256, 1024}, {2, 64, 1024}}};

// Where gpusim puts each launch's counts, if this process runs under it.
std::string counts_file() { return variable("GPUSIM_STATS"); }

// The file of counts lies in memory, so nothing is left to remove.
[[noreturn]] void start_again_under_gpusim(FlagValues given) {
  const fs::path gpusim = beside_program("gpusim");
  const std::string op = given.extract("op").mapped();
  Arguments words = with_flags({gpusim, "--arch", "sm_90", "--stats",
                                fmt::format("/proc/self/fd/{}", memfd_create("counts", 0)),
                                fs::read_symlink("/proc/self/exe"), "ladder", op},
                               given);
  execv(gpusim.c_str(), pointers_to(words).data());
  fail("counts need {}: {}; tools/ladder.sh builds it", gpusim.string(), std::strerror(errno));
}

Figures last_counts() {
  const Figures last = Figures::parse(read_file(counts_file())).at("launches").back();
  // A library's call is not interpreted.
  const bool known = last.at("instructions") != 0;
  Figures counts;
  for (const char* key : {"instructions", "global_accesses", "sector_bytes", "sector_efficiency",
                          "shared_passes", "tensor_flops"})
    counts[key] = known ? last.at(key) : Figures();
  return counts;
}

class LadderCommand final : public Command {
 public:
  Description describe() const override {
    return {"ladder",
            "Walk from an op's plainest kernel to the shipped one, with times or gpusim's counts.",
            "dither ladder gemm", "op"};
  }

  Flags flags() override {
    return Flags{choice_flag("op", op_, {"gemm", "norm"}, "Whose ladder"),
                 text_flag("shape", shape_, "AxBxC",
                           "ROWSxCOLUMNSxDEPTH for gemm, and IMAGESxTOKENSxWIDTH for norm"),
                 toggle_flag("counts", counts_, "Count under gpusim, even if there is a GPU"),
                 repeats_flag(repeats_)} +
           output_.flags();
  }

  int run(const FlagValues& given) override {
    const Op& op = kOps.at(op_);
    require(
        !op.rungs(op.counted).empty(),
        "this build has no CUDA kernels; tools/ladder.sh makes one that has, even without a GPU");
    if (counts_file().empty() && (counts_ || usable_gpus().empty()))
      start_again_under_gpusim(given);
    const std::unique_ptr<Device> gpu = open_cuda();
    const Shape sides = !shape_.empty()   ? parse_shape("shape", shape_)
                        : simulated(*gpu) ? op.counted
                                          : op.timed;
    const std::vector<RungCase> rungs = op.rungs(sides);
    const std::unique_ptr<Device> cpu = open_cpu();
    const Trial::Values expected = results_on(*cpu, rungs.front().recipe);

    Figures figures{{"device", gpu->name()},
                    {"shape", fmt::format("{}x{}x{}", sides.batch, sides.rows, sides.cols)}};
    if (counts_file().empty())
      figures.update(describe_device(*gpu, ceilings_.emplace(measure_ceilings(*gpu))));
    bool all_right = true;
    for (const RungCase& rung : rungs) {
      const bool runs = !rung.needs_hopper || is_hopper();
      Figures row{{"rung", figures["ideas"].size() + 1}, {"name", rung.name}};
      figures["ideas"].push_back(
          {{"rung", row["rung"]},
           {"source", rung.source},
           {"idea", rung.idea + (runs ? "" : " (needs Hopper, or --counts)")}});
      if (!runs) continue;
      const Trial trial(*gpu, rung.recipe);
      trial.executor().run();
      const Difference worst = worst_difference(trial, expected);
      all_right &= worst.right();
      row.update(ceilings_ ? times(*gpu, rung, *ceilings_) : last_counts());
      row["verdict"] = worst.verdict();
      figures["rungs"].push_back(row);
      output_.save(figures);
    }
    output_.print(figures);
    return all_right ? kSuccess : kFailure;
  }

 private:
  Figures times(Device& gpu, const RungCase& rung, const Roofline& ceilings) const {
    const Trials trials = rotation(gpu, rung.recipe, {});
    return describe_time(trials[0]->launches()[0], time_launches(gpu, trials, repeats_)[0],
                         static_cast<double>(trials.size()), ceilings);
  }

  std::size_t op_ = 0;
  std::string shape_;
  bool counts_ = false;
  Index repeats_ = 10;
  FigureOutput output_;
  std::optional<Roofline> ceilings_;  // only where there are times
};

}  // namespace

std::unique_ptr<Command> ladder_command() { return std::make_unique<LadderCommand>(); }

}  // namespace dither
