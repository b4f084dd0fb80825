// Muon's launches, in each of their variants.
#include "kernels/muon/muon.h"

#include <algorithm>

#include "engine/launches.h"
#include "engine/ops/products.h"
#include "kernels/core/error.h"
#include "kernels/muon/products.h"
#include "optim/update.h"

namespace dither {
namespace {

// Three batches of squares of this many values fit in an H100's L2, and one still gives each of its
// clusters two tiles.
constexpr Index kValuesInL2 = 6 << 20;

// Binds a product for our own kernels. The last goes straight into the weights.
struct OwnProduct {
  PolarStep step;
  GroupUpdate group;
  bool last;

  kernels::PolarProduct operator()(Binder& b) const {
    kernels::PolarProduct product{b.read(step.a), b.read(step.b), b.read(step.addend),
                                  step.options};
    if (last) {
      product.weights = group.bind_weights(b);
      product.scale = group.rate_factor;
    } else {
      product.result = b.write(step.result);
      product.shifted = b.write(step.shifted);
      product.shift = step.shift;
    }
    return product;
  }
};

// A group's iteration, before any of it is launched.
class Orthogonalisation {
 public:
  Orthogonalisation(Program& program, const OptimizerConfig& config, const GroupUpdate& group)
      : program_(&program),
        config_(&config),
        group_(group),
        matrices_(config.matrices(group.spec)),
        x_(Tensor::temporary(
            newton_schulz_dtype(program.backend()),
            {group.master.batch * matrices_, group.master.rows / matrices_, group.master.cols})),
        steps_(newton_schulz(x_, config.newton_schulz)) {}

  Index side() const { return std::min(x_.rows, x_.cols); }
  Index products() const { return std::ssize(steps_); }
  Index layers_in_l2() const {
    return std::max<Index>(kValuesInL2 / (matrices_ * side() * side()), 1);
  }
  std::string name() const { return fmt::format("muon {}x{}x{}", matrices_, x_.rows, x_.cols); }

  // From the gradient to X.
  void begin() const {
    const GroupUpdate g = group_.in_parts(matrices_);
    const Tensor x = x_.reshaped(g.master.shape());
    const Tensor partials = partial_sums(x);
    program_->begin_section(kMomentumSection);
    program_->add(
        [=, beta = static_cast<float>(config_->momentum), nesterov = config_->nesterov](Binder& b) {
          return kernels::MuonMomentum{
              b.read(g.gradient),          b.update(g.first),  b.write(x), b.write(partials),
              b.write(g.gradient_squares), g.bind_clipping(b), beta,       nesterov};
        });
    program_->add([=](Binder& b) { return kernels::MuonNormalise{b.read(partials), b.update(x)}; });
    program_->begin_section(kNewtonSchulzSection);
  }

  void through_library() const {
    begin();
    for (const PolarStep& step : steps_) {
      matmul(*program_, step.a, step.b, step.result, step.options, step.addend);
      if (!step.shifted) continue;
      program_->add([=](Binder& b) {
        return kernels::AddDiagonal{b.read(step.result), b.write(step.shifted), step.shift};
      });
    }
    const GroupUpdate g = group_.in_parts(matrices_);
    program_->begin_section(kApplySection);
    program_->add([g, direction = steps_.back().result.reshaped(g.master.shape())](Binder& b) {
      return kernels::MuonApply{b.read(direction), g.bind_weights(b), g.rate_factor};
    });
  }

  // `kernel` makes a kernel's arguments from a product's.
  template <class Kernel>
  void through_own_products(Kernel kernel) const {
    begin();
    for (Index i = 0; i < products(); ++i) {
      if (i + 1 == products()) program_->begin_section(kApplySection);
      program_->add([kernel, bind = binder(i)](Binder& b) { return kernel(bind(b)); });
    }
  }

  OwnProduct binder(Index number) const {
    return {steps_[number], group_, number + 1 == products()};
  }

 private:
  Program* program_;
  const OptimizerConfig* config_;
  GroupUpdate group_;
  Index matrices_;
  Tensor x_;
  std::vector<PolarStep> steps_;
};

void trace_group(Program& program, const OptimizerConfig& config, const GroupUpdate& group) {
  const Orthogonalisation whole(program, config, group);
  const auto on_gemm = [](const Orthogonalisation& part, kernels::Schedule schedule) {
    part.through_own_products([=](const kernels::PolarProduct& product) {
      return kernels::HopperPolarProduct{{}, product, schedule};
    });
  };
  const auto few_layers_at_a_time = [&] {
    for (Index first = 0; first < group.master.batch; first += whole.layers_in_l2()) {
      const Index count = std::min(whole.layers_in_l2(), group.master.batch - first);
      on_gemm({program, config, group.layers(first, count)}, kernels::Schedule::turns);
    }
  };
  Variants variants =
      with_hopper_gemm([&] { whole.through_library(); },
                       [&](kernels::Schedule schedule) { on_gemm(whole, schedule); });
  if (whole.side() > kMostChainedSide) {
    variants.push_back({"hopper in L2", Family::hopper, few_layers_at_a_time});
  }
  variants.push_back({"ampere", Family::ampere, [&] {
                        whole.through_own_products([](const kernels::PolarProduct& product) {
                          return kernels::AmperePolarProduct{product};
                        });
                      }});
  program.choose(whole.name(), variants);
}

void trace_chains(Program& program, const std::vector<Orthogonalisation>& all) {
  std::vector<std::vector<OwnProduct>> binders;
  for (const Orthogonalisation& one : all) {
    one.begin();
    binders.emplace_back();
    for (Index i = 0; i < one.products(); ++i) binders.back().push_back(one.binder(i));
  }
  // The feed-forward's matrices come last in a model and take longest, so their blocks start first.
  std::ranges::reverse(binders);
  program.add([binders](Binder& b) {
    kernels::PolarChains args;
    for (const auto& chain : binders) {
      args.chains.emplace_back();
      for (const auto& bind : chain) args.chains.back().push_back(bind(b));
    }
    return args;
  });
}

}  // namespace

void trace_muon(Program& program, const OptimizerConfig& config,
                const std::vector<GroupUpdate>& groups) {
  std::vector<Orthogonalisation> all;
  Index products = 0;
  Index side = 0;
  for (const GroupUpdate& group : groups) {
    products += all.emplace_back(program, config, group).products();
    side = std::max(side, all.back().side());
  }
  Variants variants{{"portable", Family::portable, [&] {
                       for (const GroupUpdate& group : groups) trace_group(program, config, group);
                     }}};
  if (groups.size() > 1 && groups.size() <= kernels::PolarChains::kMostChains &&
      products <= kernels::PolarChains::kMostProducts && side <= kMostChainedSide) {
    variants.push_back(
        {"ampere in one launch", Family::ampere, [&] { trace_chains(program, all); }});
  }
  program.choose("muon", variants);
}

}  // namespace dither
