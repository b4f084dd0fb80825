#include "optim/optimizer.h"

#include <algorithm>

#include "engine/launches.h"
#include "kernels/core/error.h"

namespace dither {

Optimizer::Optimizer(const Parameters& parameters, const OptimizerConfig& config, Inbox& inbox)
    : parameters_(parameters),
      config_(config),
      inbox_(inbox),
      scalars_(inbox.add(DType::u8, {1, 1, sizeof(kernels::UpdateScalars)})) {
  const Index further = std::ssize(config.ema_decays) - 1;
  if (further > 0) further_ema_rates_ = inbox.add(DType::f32, {further});
  while (averages_.size() < config.ema_decays.size()) {
    averages_.push_back(parameters.like_masters("averaged weights"));
  }
  for (const WeightStack& stack : parameters.stacks()) {
    const bool by_muon = config.by_muon(stack.weights.front());
    const auto owned = [&](const Weight& weight) { return parameters.owns(weight); };
    const Index count = std::ranges::count_if(stack.weights, owned);
    const Tensor master =
        count == 0 ? Tensor{}
                   : stack.master.batches(
                         std::ranges::find_if(stack.weights, owned) - stack.weights.begin(), count);
    const auto moment = [&] {
      return master ? Tensor::persistent(DType::f32, master.shape(), "optimizer state") : Tensor{};
    };
    groups_.push_back({stack, master, by_muon, moment(), by_muon ? Tensor{} : moment()});
  }
}

GroupUpdate Optimizer::update_of(const Group& group, const Tensor& squared_norm) const {
  const WeightSpec& spec = group.stack.weights.front();
  return {.spec = spec,
          .master = group.master,
          .gradient = group.master.within(parameters_.gradients()),
          .average = group.master.within(averages()),
          .rounded = group.master.within(parameters_.rounded()),
          .first = group.first,
          .second = group.second,
          .scalars = scalars_,
          .squared_norm = config_.clip_norm ? squared_norm : Tensor{},
          .clip_norm = static_cast<float>(config_.clip_norm.value_or(0)),
          .rate_factor = config_.rate_factor(spec),
          .decay = static_cast<float>(config_.decay_per_step(spec))};
}

Index Optimizer::slices_per_layer(const Group& group) const {
  const Index parts = group.by_muon ? config_.matrices(group.stack.weights.front()) : 1;
  return slice_count({1, parts, group.master.rows * group.master.cols / parts});
}

void Optimizer::trace(Program& program, const Norms& squared) const {
  require(!config_.clip_norm || squared.to_clip_by, "clipping needs the norm of the gradients");
  const Tensor masters = parameters_.masters();
  if (!masters) return;
  const Tensor before = squared.updates ? Tensor::temporary(DType::f32, masters.shape()) : Tensor{};
  program.begin_section("update_norms");
  if (before) copy(program, masters, before);

  const auto partials = std::make_shared<Buffer>();
  Index slices = 0;
  std::vector<GroupUpdate> for_muon;
  for (const Group& group : groups_) {
    if (!group.master) continue;
    GroupUpdate update = update_of(group, squared.to_clip_by);
    const Shape own{group.master.batch, 1, slices_per_layer(group)};
    if (squared.gradients)
      update.gradient_squares = Tensor::inside(partials, slices, DType::f32, own);
    slices += own.elements();
    group.by_muon ? for_muon.push_back(update) : trace_adam(program, config_, update);
  }
  trace_muon(program, config_, for_muon);

  program.begin_section("gradient_norm");
  if (squared.gradients) {
    sum_rows(program, Tensor::inside(partials, 0, DType::f32, {1, 1, slices}), squared.gradients);
  }
  program.begin_section("averages");
  for (Index i = 1; i < std::ssize(averages_); ++i) {
    program.add(
        [masters, rate = further_ema_rates_.batches(i - 1, 1), average = averages_[i]](Binder& b) {
          return kernels::Average{b.read(masters), b.read(rate), b.update(average)};
        });
  }
  if (before) measure_updates(program, before, squared.updates);
}

void Optimizer::measure_updates(Program& program, const Tensor& before,
                                const Tensor& squares) const {
  program.begin_section("update_norms");
  for (Index i = 0; i < std::ssize(groups_); ++i) {
    const Tensor& stack = groups_[i].master;
    if (!stack) continue;
    const Index values = stack.rows * stack.cols;
    sum_squares(program, stack.reshaped({stack.batch, 1, values}), squares.columns(i, 1),
                before.columns(stack.offset() - parameters_.masters().offset(), values)
                    .repeated(stack.batch, stack.batch_stride));
  }
}

void Optimizer::stage(Device& device, Index step) const {
  const auto correction = [step](double beta) { return 1 - std::pow(beta, step); };
  const auto ema_rate = [&](double decay) {
    return static_cast<float>(step <= config_.ema_start ? 1 : 1 - decay);
  };
  const double share = config_.schedule.at(step);
  inbox_.stage<kernels::UpdateScalars>(device, scalars_)[0] = {
      .adam_rate = static_cast<float>(share * config_.adam_rate / correction(config_.beta1)),
      .adam_inverse_root = static_cast<float>(1 / std::sqrt(correction(config_.beta2))),
      .muon_rate = static_cast<float>(share * config_.muon_rate_or_default()),
      .ema_rate = ema_rate(config_.ema_decays.front()),
      .schedule = static_cast<float>(share)};
  if (!further_ema_rates_) return;
  std::transform(config_.ema_decays.begin() + 1, config_.ema_decays.end(),
                 inbox_.stage<float>(device, further_ema_rates_).begin(), ema_rate);
}

std::vector<Tensor> Optimizer::moments() const {
  std::vector<Tensor> tensors;
  for (const Group& group : groups_) {
    if (group.first) tensors.push_back(group.first);
    if (group.second) tensors.push_back(group.second);
  }
  return tensors;
}

std::vector<StoredTensor> Optimizer::state() const {
  std::vector<StoredTensor> tensors;
  for (const Group& group : groups_) {
    Index layer = 0;
    for (const Weight& weight : group.stack.weights) {
      const auto add = [&](const char* prefix, const Tensor& moment) {
        const Tensor own = parameters_.owns(weight) ? moment.batches(layer, 1) : Tensor{};
        tensors.push_back(weight.stored(prefix, own, parameters_.owner(weight)));
      };
      add(group.by_muon ? "muon.m." : "adam.m.", group.first);
      if (!group.by_muon) add("adam.v.", group.second);
      if (parameters_.owns(weight)) ++layer;
    }
  }
  for (std::size_t i = 1; i < averages_.size(); ++i) {
    std::ranges::copy(parameters_.stored(fmt::format("ema{}.", i + 1), averages_[i]),
                      std::back_inserter(tensors));
  }
  return tensors;
}

}  // namespace dither
