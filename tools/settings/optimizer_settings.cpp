#include "tools/settings/optimizer_settings.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "kernels/core/error.h"
#include "tools/settings/settings.h"

namespace dither {
namespace {

constexpr Index kMostSteps = std::tuple_size_v<Quintics>;
constexpr std::size_t kMostAverages = 8;

constexpr Range kBelowOne{0, 1 - 0x1p-24, "a number from 0 to below 1"};
constexpr Range kShare{0, 1, "a number from 0 to 1"};
constexpr Range kPositive{1e-30, 1e30, "a number from 1e-30 to 1e30"};
constexpr Range kCoefficient{-1e4, 1e4, "polar-express, jordan, or numbers within ±10000"};

Flag coefficients_flag(Quintics& steps) {
  const std::string name = "ns-coefficients";
  const std::map<std::string, Quintics> sets{{"polar-express", polar_express()},
                                             {"jordan", jordan()}};
  const auto set = [=, &steps](const std::string& text) {
    if (sets.contains(text)) {
      steps = sets.at(text);
      return;
    }
    const std::vector<double> numbers = parse_list(name, text, kCoefficient);
    require(numbers.size() % 3 == 0, "--{} takes three numbers for each step, and {} were given",
            name, numbers.size());
    require(std::ssize(numbers) <= 3 * kMostSteps, "--{} takes at most {} steps", name, kMostSteps);
    std::vector<Quintic> given;
    for (std::size_t i = 0; i < numbers.size(); i += 3) {
      given.push_back({numbers[i], numbers[i + 1], numbers[i + 2]});
    }
    steps = continued_by_last(given);
  };
  const auto get = [=, &steps] {
    for (const auto& known : sets) {
      if (known.second == steps) return known.first;
    }
    std::vector<double> numbers;
    std::span<const Quintic> own(steps);
    while (own.size() > 1 && own.back() == own[own.size() - 2]) own = own.first(own.size() - 1);
    for (const Quintic& step : own) numbers.insert(numbers.end(), {step.a, step.b, step.c});
    return fmt::format("{}", fmt::join(numbers, ","));
  };
  return {name,
          "polar-express, jordan, or a,b,c for each step; the last serves all later steps",
          Flag::Kind::text,
          "SET",
          set,
          get};
}

Flag decays_flag(std::vector<double>& decays) {
  const auto set = [&decays](const std::string& text) {
    decays = parse_list("ema-decay", text, kBelowOne);
    require(decays.size() <= kMostAverages, "--ema-decay takes at most {} decays", kMostAverages);
    for (const double decay : decays) {
      require(std::ranges::count(decays, decay) == 1, "--ema-decay has {} twice", decay);
    }
  };
  return {"ema-decay",
          "Of each moving average of the weights; samples come from the first",
          Flag::Kind::text,
          "X,X,...",
          set,
          [&decays] { return fmt::format("{}", fmt::join(decays, ",")); }};
}

Flags schedule_flags(RateSchedule& schedule) {
  return {
      integer_flag("warmup-steps", schedule.warmup_steps, 0, kMaxSteps,
                   "Steps over which the rates rise from zero"),
      choice_flag("lr-decay", schedule.decay, {"constant", "cosine", "linear"},
                  "How the rates fall after the warm-up"),
      integer_flag("lr-decay-end", schedule.decay_end, 1, kMaxSteps,
                   "The step at which they reach their floor; by default the last"),
      number_flag("lr-floor", schedule.floor, kShare, "X", "That floor, as a share of each rate"),
  };
}

}  // namespace

Flags muon_shape_flags(OptimizerConfig& config) {
  return {
      toggle_flag("muon", config.muon, "Train the attention and feed-forward weights with Muon"),
      toggle_flag("muon-split-ff", config.split_core,
                  "Orthogonalise the feed-forward's value and gate apart"),
      toggle_flag("muon-adaln", config.chunked_hidden,
                  "Also give Muon each block's adaLN, as six matrices"),
      choice_flag("newton-schulz", config.newton_schulz.form, {"gram", "plain"},
                  "Muon's iteration; the two differ in cost and in rounding"),
      integer_flag("ns-steps", config.newton_schulz.steps, 1, kMostSteps, "Its number of steps"),
      coefficients_flag(config.newton_schulz.coefficients),
  };
}

Flags optimizer_flags(OptimizerConfig& config) {
  const Flags adam{
      number_flag("lr", config.adam_rate, kFromZero, "RATE", "Adam's rate, before muP's factor"),
      number_flag("beta1", config.beta1, kBelowOne, "X", "The decay of Adam's first moment"),
      number_flag("beta2", config.beta2, kBelowOne, "X", "The decay of Adam's second moment"),
      number_flag("adam-epsilon", config.epsilon, kPositive, "X", "Added to the root of that"),
  };
  const Flags muon{
      amount_flag("muon-lr", config.muon_rate, "RATE",
                  "Muon's rate; by default 0.004, or --lr with --muon-scale rms"),
      choice_flag("muon-scale", config.muon_scale, {"spectral", "rms"},
                  "How Muon's update is scaled for a matrix's shape"),
      number_flag("muon-momentum", config.momentum, kBelowOne, "X", "The decay of Muon's momentum"),
      choice_flag("nesterov", config.nesterov, {"off", "on"}, "Whether Muon looks a step ahead"),
  };
  const Flags both{
      number_flag("weight-decay", config.weight_decay, kFromZero, "RATE",
                  "Decoupled, and multiplied by the rate"),
      amount_flag("muon-weight-decay", config.muon_weight_decay, "RATE",
                  "The same for Muon's weights; by default --weight-decay"),
      amount_flag("clip-norm", config.clip_norm, "NORM",
                  "Scale the gradients down to this global norm; by default never"),
  };
  const Flags records{
      decays_flag(config.ema_decays),
      integer_flag("ema-start", config.ema_start, 1, kMaxSteps,
                   "Up to this step, the averages are copies of the weights"),
      toggle_flag("log-updates", config.measure_updates,
                  "Log the norm of each step's change to each kind of weight"),
  };
  return adam + muon_shape_flags(config) + muon + both + schedule_flags(config.schedule) + records;
}

bool is_for_muon(const Flag& flag) {
  return flag.name.starts_with("muon-") || flag.name.starts_with("ns-") ||
         flag.name == "newton-schulz" || flag.name == "nesterov";
}

void validate(const OptimizerConfig& config) {
  require(config.clip_norm != 0,
          "--clip-norm 0 would leave no gradient; leave the flag out instead");
  const RateSchedule& schedule = config.schedule;
  if (schedule.decay != RateSchedule::Decay::constant) {
    require(schedule.decay_end == 0 || schedule.decay_end > schedule.warmup_steps,
            "the decay would end at step {}, and --warmup-steps is {}", schedule.decay_end,
            schedule.warmup_steps);
  }
  // Beyond this, the squares in the next step are at the edge of fp16's range.
  constexpr double kMostValue = 4;
  const double largest = config.newton_schulz.largest_value();
  require(largest <= kMostValue,
          "--ns-coefficients: in {} steps a singular value grows to {:.3g}, and the limit is {}",
          config.newton_schulz.steps, largest, kMostValue);
}

}  // namespace dither
