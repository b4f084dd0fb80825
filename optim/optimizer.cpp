#include "optim/optimizer.h"

#include <algorithm>

#include "engine/launches.h"
#include "kernels/adam/adam.h"
#include "kernels/muon/muon.h"

namespace dither {
namespace {

enum Section { kByAdam, kMomentum, kNewtonSchulz, kApply };

constexpr kernels::AdamConstants kAdam;
constexpr float kMuonBeta = 0.95F;

float adam_factor(const WeightSpec& weight) {
  return weight.role == Role::edge ? 1 : mup_factor(weight.cols);
}

float muon_scale_of(const WeightSpec& weight, MuonScale kind) {
  const auto out = static_cast<float>(weight.rows) / static_cast<float>(weight.matrices);
  const auto in = static_cast<float>(weight.cols);
  return kind == MuonScale::spectral ? std::sqrt(out / in) : 0.2F * std::sqrt(std::max(out, in));
}

}  // namespace

double OptimizerConfig::effective_rate(const WeightSpec& weight) const {
  return by_muon(weight) ? muon_rate_or_default() * muon_scale_of(weight, muon_scale)
                         : adam_rate * adam_factor(weight);
}

Optimizer::Optimizer(const Parameters& parameters, const OptimizerConfig& config, Inbox& inbox)
    : parameters_(parameters),
      config_(config),
      inbox_(inbox),
      scalars_(inbox.add(DType::u8, {1, 1, sizeof(kernels::UpdateScalars)})),
      averages_(parameters.like_masters("averaged weights")) {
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

auto Optimizer::bind_weights(const Tensor& master) const {
  return [master, average = master.within(averages_),
          rounded = master.within(parameters_.rounded()), scalars = scalars_](Binder& b) {
    return kernels::WeightUpdate{b.update(master), b.update(average), b.write(rounded),
                                 b.read(scalars)};
  };
}

void Optimizer::trace_adam(Program& program, const Group& group) const {
  const Tensor& stack = group.master;
  const Shape shape{stack.batch, 1, stack.rows * stack.cols};
  const Tensor master = stack.reshaped(shape);
  program.begin_section(kSections[kByAdam]);
  program.add([gradient = master.within(parameters_.gradients()),
               first = group.first.reshaped(shape), second = group.second.reshaped(shape),
               weights = bind_weights(master),
               factor = adam_factor(group.stack.weights.front())](Binder& b) {
    return kernels::Adam{b.read(gradient), b.update(first), b.update(second),
                         weights(b),       kAdam,           factor};
  });
}

void Optimizer::trace_muon(Program& program, const Group& group) const {
  const WeightSpec& spec = group.stack.weights.front();
  const Tensor& stack = group.master;
  const Shape matrices{stack.batch * spec.matrices, stack.rows / spec.matrices, stack.cols};
  const Shape shape{stack.batch, spec.matrices, matrices.rows * matrices.cols};
  const Tensor master = stack.reshaped(shape);
  const Tensor gradient = master.within(parameters_.gradients());
  const Tensor momentum = group.first.reshaped(shape);

  program.begin_section(kSections[kMomentum]);
  const Tensor partials = partial_sums(shape);
  program.add([=](Binder& b) {
    return kernels::MuonMomentum{b.read(gradient), b.update(momentum), b.write(partials),
                                 kMuonBeta};
  });
  const Tensor norms = Tensor::temporary(DType::f32, {shape.batch, shape.rows});
  sum_rows(program, partials, norms, /*root=*/true);
  const Tensor x = Tensor::temporary(newton_schulz_dtype(program.backend()), shape);
  program.add([=](Binder& b) {
    return kernels::MuonNormalise{b.read(gradient), b.read(momentum), b.read(norms), b.write(x),
                                  kMuonBeta};
  });

  program.begin_section(kSections[kNewtonSchulz]);
  const Tensor direction =
      newton_schulz(program, x.reshaped(matrices), config_.newton_schulz).reshaped(shape);
  program.begin_section(kSections[kApply]);
  program.add([direction, weights = bind_weights(master),
               scale = muon_scale_of(spec, config_.muon_scale)](Binder& b) {
    return kernels::MuonApply{b.read(direction), weights(b), scale};
  });
}

void Optimizer::trace(Program& program) const {
  for (const Group& group : groups_) {
    if (!group.master) continue;
    group.by_muon ? trace_muon(program, group) : trace_adam(program, group);
  }
}

void Optimizer::stage(Device& device, Index step) const {
  const auto correction = [step](double beta) { return 1 - std::pow(beta, step); };
  inbox_.stage<kernels::UpdateScalars>(device, scalars_)[0] = {
      .adam_rate = static_cast<float>(config_.adam_rate / correction(kAdam.beta1)),
      .adam_inverse_root = static_cast<float>(1 / std::sqrt(correction(kAdam.beta2))),
      .muon_rate = static_cast<float>(config_.muon_rate_or_default()),
      .ema_rate = static_cast<float>(step <= config_.ema_start ? 1 : 1 - config_.ema_decay)};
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
  return tensors;
}

}  // namespace dither
