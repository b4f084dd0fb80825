#include <fmt/format.h>

#include <array>

#include "kernels/core/error.h"
#include "tools/cluster/team.h"
#include "tools/commands/command.h"
#include "tools/measure/bench.h"
#include "tools/measure/steps.h"
#include "tools/measure/update_cost.h"
#include "tools/trials/variations.h"
#include "tools/tuning/choose.h"

namespace dither {
namespace {

struct Contender {
  const char* name;
  OptimizerConfig config;
};
// Adam comes first, as what the others' overhead is over.
const std::array kContenders{
    Contender{"adam", {}},
    Contender{"muon_plain", {.muon = true, .newton_schulz = {NewtonSchulzForm::plain}}},
    Contender{"muon_gram", {.muon = true, .newton_schulz = {NewtonSchulzForm::gram}}},
};
using UpdateTimes = std::array<double, kContenders.size()>;

class BenchOptimizer final : public Command {
 public:
  Description describe() const override {
    return {"bench optimizer", "Time Adam, and Muon in both forms, alone and as shares of a step.",
            "dither bench optimizer --widths 256,512,1024 --batch-sizes 64,256,1024", "", true};
  }

  Flags flags() override {
    return Flags{list_flag("widths", widths_, 1, kernels::kMaxNormWidth,
                           "Model widths; by default the model's"),
                 list_flag("batch-sizes", batch_sizes_, 1, kMaxBatch,
                           "Batch sizes; by default --batch-size if given, or else 64,256,1024"),
                 shapes_flag(), repeats_flag(repeats_)} +
           output_.flags() + model_flags(settings_.model) + batch_flags(settings_) +
           device_flags(settings_.device);
  }

  int run(const FlagValues& given) override {
    if (batch_sizes_.empty()) {
      batch_sizes_ = given.contains("batch-size") ? std::vector{settings_.batch_size}
                                                  : std::vector<Index>{64, 256, 1024};
    }
    const std::vector<DitConfig> models = chosen_models();
    device_ = open_device(settings_.device);
    figures_ = describe_device(*device_, measure_ceilings(*device_));
    for (const DitConfig& model : models) compare_in_steps(model);
    for (const Shape& shape : shapes_) compare_on(shape);
    device_.reset();
    output_.print(figures_);
    return kSuccess;
  }

 private:
  Flag shapes_flag() {
    const auto set = [this](const std::string& text) {
      for (const std::string& item : split(text, ','))
        shapes_.push_back(parse_shape("shapes", item));
    };
    return {"shapes",
            "Matrices to time instead of a model, such as 24x4096x1024,768x768",
            Flag::Kind::text,
            "LIST",
            set,
            [] { return ""; }};
  }

  std::vector<DitConfig> chosen_models() const {
    std::vector<DitConfig> models;
    if (widths_.empty() && shapes_.empty()) models.push_back(settings_.model);
    for (const Index width : widths_) {
      DitConfig& model = models.emplace_back(settings_.model);
      require(width % model.head_dim == 0, "--widths: {} is not a multiple of --head-dim {}", width,
              model.head_dim);
      model.heads = width / model.head_dim;
    }
    for (const DitConfig& model : models) validate(model);
    return models;
  }

  // Those that training would take. Matrices that are no model's have no trials.
  KernelChoices kernels_for(const std::optional<DitConfig>& model, const Trial::Recipe& update,
                            const OptimizerConfig& config) const {
    if (!model)
      return untried_kernels(settings_.device, family_at_hand(*device_, settings_.device));
    TuningJob job{.model = *model, .optimizer = config, .batches = {1}};
    job.model.layers = ceil_div(model->layers, device_->ranks().count);
    job.choices = Trial::choices(*device_, update);
    return choose_kernels(*device_, settings_.device, job);
  }

  void compare_variants(const std::string& name, const WeightMaker& weights,
                        const OptimizerConfig& config) {
    // Interpreting them all takes minutes, for times that mean nothing.
    const Family at_hand = family_at_hand(*device_, settings_.device);
    Variations variations(at_hand, simulated(*device_)
                                       ? untried_kernels(settings_.device, at_hand).family
                                       : settings_.device.forced_family());
    for (const Variation& variation : variations.of(*device_, updating(weights, config))) {
      const UpdateCost cost =
          measure_update(*device_, weights, config, variation.kernels, repeats_);
      Figures row{{"weights", name}, {"variant", variation.name}};
      row.update(describe(cost));
      add_row("muon_gram_variants", row);
    }
  }

  static Trial::Recipe updating(const WeightMaker& weights, const OptimizerConfig& config) {
    return [=](Trial& trial) { trial.update(weights(trial), config); };
  }

  static Figures describe(const UpdateCost& cost) {
    Figures row = spread("update_ms", cost.whole);
    for (const std::string section : Optimizer::kSections) {
      row[section + "_ms"] =
          cost.sections.contains(section) ? Figures(cost.sections.at(section).median()) : Figures();
    }
    row.update({{"launches", cost.total.launches},
                {"flops", cost.total.flops},
                {"bytes", cost.total.bytes}});
    return row;
  }

  UpdateTimes compare(const std::string& name, const WeightMaker& weights,
                      const std::optional<DitConfig>& model = {}) {
    UpdateTimes times{};
    PolarDistance distance;
    for (std::size_t i = 0; i < kContenders.size(); ++i) {
      const auto& [optimizer, config] = kContenders[i];
      const UpdateCost cost =
          measure_update(*device_, weights, config,
                         kernels_for(model, updating(weights, config), config), repeats_);
      Figures row{{"weights", name}, {"optimizer", optimizer}};
      row.update(describe(cost));
      row.update({{"state_memory_bytes", cost.state_bytes},
                  {"polar_distance", or_null(distance.worst(*device_, cost, config))}});
      // A step waits for the slowest rank.
      const std::vector<double> by_rank = team().share_value(cost.whole.median());
      const auto slowest = std::ranges::max_element(by_rank);
      add_row("updates", Figures::parse(team().share(row.dump())[slowest - by_rank.begin()]));
      times[i] = *slowest;
    }
    compare_variants(name, weights, kContenders.back().config);
    return times;
  }

  void compare_on(const Shape& shape) {
    compare(fmt::format("{}x{}x{}", shape.batch, shape.rows, shape.cols),
            [&](Trial& trial) -> const Parameters& {
              auto& parameters = trial.own<Parameters>(trial.backend());
              parameters.add_layers(shape.batch, [&](Index) {
                parameters.add("weight", {shape.rows, shape.cols, Role::core});
              });
              parameters.share_out(device_->ranks());
              return parameters;
            });
  }

  // The gradients do not depend on the optimizer, nor the update on the batch, so each is timed
  // once.
  void compare_in_steps(const DitConfig& model) {
    const UpdateTimes updates = compare(
        fmt::format("width {}", model.width()),
        [&](Trial& trial) -> const Parameters& {
          return trial.own<Dit>(model, trial.backend(), device_->ranks()).parameters();
        },
        model);
    for (const Index batch_size : batch_sizes_) {
      StepSettings settings = settings_;
      settings.model = model;
      settings.batch_size = batch_size;
      const auto [micro_batch, with_gather] = time_gradients(settings);
      // Handing out the new weights is the price of sharing the update, so what the first layers do
      // not hide of it counts as the optimizer's.
      settings.gather_weights = false;
      const double gradients = device_->ranks().networked
                                   ? std::min(time_gradients(settings).second, with_gather)
                                   : with_gather;
      for (std::size_t i = 0; i < kContenders.size(); ++i) {
        const double step = with_gather + updates[i];
        add_row("steps", {{"width", model.width()},
                          {"batch_size", batch_size},
                          {"micro_batch", micro_batch},
                          {"optimizer", kContenders[i].name},
                          {"gradients_ms", gradients},
                          {"exposed_gather_ms", with_gather - gradients},
                          {"step_ms", step},
                          {"update_share", 1 - gradients / step},
                          {"overhead_ms", updates[i] - updates[0]},
                          {"overhead", step / (with_gather + updates[0]) - 1}});
      }
    }
  }

  // The micro-batch, and the milliseconds of the rank that waits least for the others' updates.
  std::pair<Index, double> time_gradients(const StepSettings& settings) const {
    Trainer trainer(*device_, settings);
    const double own = time_steps(trainer, settings, repeats_).gradients.median();
    return {trainer.micro_batch(), std::ranges::min(team().share_value(own))};
  }

  void add_row(const char* table, const Figures& row) {
    figures_[table].push_back(row);
    output_.save(figures_);
  }

  std::vector<Index> widths_, batch_sizes_;
  std::vector<Shape> shapes_;
  Index repeats_ = 10;
  FigureOutput output_;
  StepSettings settings_;
  std::unique_ptr<Device> device_;
  Figures figures_ = Figures::object();
};

}  // namespace

std::unique_ptr<Command> bench_optimizer_command() { return std::make_unique<BenchOptimizer>(); }

}  // namespace dither
