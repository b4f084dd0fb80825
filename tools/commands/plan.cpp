#include "engine/planner.h"
#include "kernels/core/error.h"
#include "tools/cluster/place.h"
#include "tools/commands/command.h"
#include "tools/measure/scaling.h"
#include "tools/measure/tally.h"
#include "tools/training/training_step.h"

namespace dither {
namespace {

Figures weight_rows(const Parameters& parameters, const OptimizerConfig& config) {
  Figures rows = Figures::array();
  for (const Weight& weight : parameters.weights()) {
    rows.push_back({{"name", weight.name},
                    {"rows", weight.rows},
                    {"columns", weight.cols},
                    {"optimizer", config.by_muon(weight) ? "muon" : "adam"},
                    {"rate", config.effective_rate(weight)}});
  }
  return rows;
}

Figures memory_rows(const Program& program, const MemoryPlan& plan) {
  Figures rows = Figures::array();
  for (const auto& [purpose, bytes] : memory_by_purpose(program, plan)) {
    rows.push_back({{"purpose", purpose}, {"memory_bytes", bytes}});
  }
  return rows;
}

// Each launch, then totals by kind, by section, and of all.
Figures work(const Program& program, const std::optional<Roofline>& roofline) {
  const auto cost = [&](const Total& total) -> Figures {
    return {{"flops", total.flops},
            {"bytes", total.bytes},
            {"floor_ms", roofline ? Figures(total.floor_ms) : Figures()}};
  };
  const auto count_and_cost = [&](const Total& total) {
    Figures figures{{"count", total.launches}};
    figures.update(cost(total));
    return figures;
  };
  Figures launches = Figures::array();
  Tally kinds, sections;
  Total all;
  for (const Launch& launch : program.launches()) {
    const char* phase = program.phase_name(launch.phase);
    Total own;
    for (Total* total : {&own, &all, &kinds[{{"phase", phase}, {"name", launch.name}}],
                         &sections[{{"section", launch.section}}]}) {
      total->add(launch, roofline);
    }
    Figures row{{"section", launch.section},
                {"name", launch.name},
                {"variant", launch.scope.variant},
                {"source", launch.source}};
    row.update(cost(own));
    row["shapes"] = shapes_of(launch);
    launches.push_back(std::move(row));
  }
  Figures figures{{"launches", std::move(launches)},
                  {"kinds", kinds.rows(count_and_cost)},
                  {"sections", sections.rows(count_and_cost)}};
  figures.update(cost(all));
  return figures;
}

class Plan final : public Command {
 public:
  Description describe() const override {
    return {"plan", "List a training step's launches, FLOPs, bytes and memory. Needs no GPU.",
            "dither plan --muon --card rtx4090"};
  }

  Flags flags() override {
    std::vector<std::string> names;
    for (const Card& card : cards()) names.emplace_back(card.name);
    return Flags{
               choice_flag("card", card_, names, "Whose data sheet gives the floors and the room"),
               integer_flag("gpus", gpus_, 1, kMaxRanks,
                            "Plan rank 0 of this many, and sum up each rank")} +
           output_.flags() + step_flags(settings_);
  }

  int run(const FlagValues&) override {
    validate(settings_.model);
    const Backend backend = demanded_backend(settings_.device).value_or(Backend::cuda);
    const std::optional<Card> card =
        backend == Backend::cuda ? std::optional(cards()[card_]) : std::nullopt;
    const Index room =
        std::min(card ? card->room() : open_cpu()->room(), settings_.device.memory_limit());
    require(gpus_ == 0 || card, "--gpus needs --device cuda");
    if (card) settle_kernels(*card);
    const TrainingStep step(settings_, backend,
                            {0, static_cast<int>(std::max<Index>(gpus_, 1)), gpus_ > 0});
    const Index micro_batch = step.micro_batch_as_given();
    const Program program = step.trace(micro_batch);
    const MemoryPlan plan = plan_memory(program);

    Figures figures{{"device", card ? card->name : "cpu"},
                    {"parameters", step.model.parameters().count()},
                    {"weights", weight_rows(step.model.parameters(), settings_.optimizer)}};
    figures.update(work(program, card ? std::optional(card->nominal) : std::nullopt));
    figures.update({{"model_flops", model_flops(program)},
                    {"memory", memory_rows(program, plan)},
                    {"micro_batch", micro_batch},
                    {"memory_bytes", plan.bytes(settings_.device.executor.reuse_memory)},
                    {"available_memory_bytes", room},
                    {"fitting_micro_batch", or_null(step.fitting_micro_batch(room))}});
    if (gpus_ > 0) figures.update(plan_ranks(settings_, static_cast<int>(gpus_), card->nominal));
    output_.print(figures);
    return kSuccess;
  }

 private:
  // A plan tries nothing, so auto becomes a family.
  void settle_kernels(const Card& card) {
    using Kernels = DeviceSettings::Kernels;
    Kernels& kernels = settings_.device.kernels;
    require(kernels != Kernels::hopper || card.hopper, "--kernels hopper does not run on --card {}",
            card.name);
    if (kernels == Kernels::automatic) kernels = card.hopper ? Kernels::hopper : Kernels::portable;
  }

  std::size_t card_ = 0;
  Index gpus_ = 0;
  FigureOutput output_;
  StepSettings settings_;
};

}  // namespace

std::unique_ptr<Command> plan_command() { return std::make_unique<Plan>(); }

}  // namespace dither
