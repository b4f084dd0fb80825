#include "tools/trials/cases.h"

#include <fmt/ranges.h>

#include <numeric>

#include "engine/launches.h"
#include "kernels/convolution/cudnn.h"
#include "kernels/core/error.h"
#include "kernels/euler/euler.h"
#include "kernels/patches/patches.h"
#include "models/feature_maps.h"
#include "models/rope.h"

namespace dither {
namespace {

// Through a whole sub-layer, whose gradients have met a dozen roundings.
constexpr double kChained = 4 * kRounded;
constexpr double kFp32 = 0x1p-16;
// Tensor cores cut off their fp32 sums, so over 65,536 tokens the errors all lean one way.
constexpr double kLongSum = 0x1p-10;
// The five steps multiply an early fp16 rounding by some 30, and by more for a small singular
// value.
constexpr double kOrthogonalised = 0x1p-5;

struct Sizes : DitConfig {
  Index images;

  Shape tokens(Index cols) const { return {images, grid().tokens(), cols}; }
  Shape per_image(Index cols = 1) const { return {images, 1, cols}; }
};

Trial::Recipe product(Shape input, Index outputs) {
  return [=](Trial& trial) {
    const Var x = trial.input("x", input, kRounded);
    trial.output(linear(x, trial.weight(outputs, input.cols, kLongSum)), kRounded);
  };
}

// As in the middle of a model: with a branch before it, and with the stream read again after it.
void ada_norm_case(Trial& trial, const Sizes& s, bool centred) {
  Residual x(trial.input("x", s.tokens(s.width()), kRoundedOften), {.centred = centred});
  for (const std::string number : {"1", "2"}) {
    const auto per_image = [&](const char* name) {
      return trial.input(name + number, s.per_image(s.width()), kRoundedOften);
    };
    const Var gate = per_image("gate");
    const Var shift = per_image("shift");
    const Var scale = per_image("scale");
    x.add_gated(gate, trial.input("branch" + number, s.tokens(s.width()), kRoundedOften));
    trial.output(x.ada_norm(shift, scale), kRoundedOften);
  }
}

void qk_rope_case(Trial& trial, const Sizes& s) {
  const Var qkv = trial.input("qkv", s.tokens(3 * s.width()), kRounded);
  normalise_and_rotate(qkv, golden_gate_rope(s.heads, s.head_dim, s.grid().side()));
  trial.output(qkv, kRounded);
}

void attention_case(Trial& trial, const Sizes& s) {
  trial.output(attend(trial.input("qkv", s.tokens(3 * s.width()), kRoundedOften), s.head_dim),
               kRounded);
}

void swiglu_case(Trial& trial, const Sizes& s) {
  trial.output(swiglu(trial.input("x", s.tokens(2 * s.ff_width()), kRounded)), kRounded);
}

void self_attention_case(Trial& trial, const Sizes& s) {
  const Var x = trial.input("x", s.tokens(s.width()), kChained);
  const Weight qkv = trial.weight(3 * s.width(), s.width(), kChained);
  const Weight out = trial.weight(s.width(), s.width(), kChained);
  const Rope rope = golden_gate_rope(s.heads, s.head_dim, s.grid().side());
  trial.output(self_attention(x, qkv, out, rope).finish(), kChained);
}

void feed_forward_case(Trial& trial, const Sizes& s) {
  const Var x = trial.input("x", s.tokens(s.width()), kChained);
  const Weight in = trial.weight(2 * s.ff_width(), s.width(), kChained);
  const Weight out = trial.weight(s.width(), s.ff_width(), kChained);
  trial.output(feed_forward(x, in, out).finish(), kChained);
}

// A branch's last product, and the norm that follows it.
void residual_case(Trial& trial, const Sizes& s, Index inputs) {
  Residual x(trial.input("x", s.tokens(s.width()), kRoundedOften), {.centred = s.layer_norm});
  const auto per_image = [&](const char* name) {
    return trial.input(name, s.per_image(s.width()), kRoundedOften);
  };
  const Var gate = per_image("gate");
  const Var shift = per_image("shift");
  const Var scale = per_image("scale");
  const Var input = trial.input("input", s.tokens(inputs), kRoundedOften);
  x.add_gated(gate, project(input, trial.weight(s.width(), inputs, kRoundedOften)));
  trial.output(x.ada_norm(shift, scale), kRoundedOften);
  // The only way to see the stream.
  trial.result("stream", x.ada_norm(shift, scale).value(), kRoundedOften);
}

void silu_case(Trial& trial, const Sizes& s) {
  trial.output(silu(trial.input("x", s.per_image(s.width()), kRounded)), kRounded);
}

void embedding_case(Trial& trial, const Sizes& s) {
  const Var x = trial.input("x", s.per_image(s.width()), kRounded);
  const Weight table = trial.weight(s.classes, s.width(), kFp32);
  trial.output(add_embedding(x, table, trial.counts(s.per_image(), DType::i32, s.classes)),
               kRounded);
}

Tensor random_times(Trial& trial, const Sizes& s) {
  return trial.random(s.per_image(), DType::f32, 0.1F, 0.5F);
}

void time_features_case(Trial& trial, const Sizes& s) {
  trial.result("y", time_features(trial.tape(), random_times(trial, s)).value(), kRounded);
}

void patches_case(Trial& trial, const Sizes& s) {
  const Tensor images = trial.counts(s.per_image(s.grid().image_values()), DType::u8, 256);
  const Tensor flips = trial.counts(s.per_image(), DType::u8, 2);
  const Tensor t = random_times(trial, s);
  const Tensor step = trial.counts({}, DType::i64, 1000);
  const Tensor noised = trial.program().activation(s.grid().shape(s.images));
  const Tensor clean = Tensor::temporary(DType::f32, noised.shape());
  trial.program().add([=](Binder& b) {
    return kernels::NoisedPatches{b.read(images),
                                  b.read(flips),
                                  b.read(t),
                                  b.read(step),
                                  {},
                                  b.write(noised),
                                  b.write(clean),
                                  s.grid(),
                                  0,
                                  0};
  });
  trial.result("noised", noised, kRounded);
  trial.result("clean", clean, kFp32);
}

void squared_error_case(Trial& trial, const Sizes& s) {
  const Shape patches = s.grid().shape(s.images);
  const Var prediction = trial.input("prediction", patches, kRounded);
  const Tensor target = trial.random(patches, DType::f32);
  const Tensor losses = Tensor::temporary(DType::f32, s.per_image());
  squared_error(prediction, target, random_times(trial, s), losses);
  trial.result("losses", losses, kFp32);
}

void euler_case(Trial& trial, const Sizes& s, bool wide) {
  const Tensor state = trial.random(s.grid().shape(s.images), DType::f32);
  const Tensor prediction =
      trial.random(state.shape(), wide ? DType::f32 : compute_dtype(trial.backend()));
  const Tensor fraction = trial.random({}, DType::f32, 0, 0.125F);
  trial.program().add([=](Binder& b) {
    return kernels::EulerStep{b.read(prediction), b.read(fraction), b.update(state)};
  });
  trial.result("state", state, kFp32);
}

// Each of Inception's kinds of window, writing side by side as its branches do.
void inception_case(Trial& trial, bool pools) {
  using kernels::Pool;
  const FeatureMaps x{trial.random({2, 48, Index{17} * 17}, DType::f32), {17, 17}};
  const std::vector<std::vector<kernels::Window>> groups{
      {{}, {{3, 3}, 1, {1, 1}}, {{5, 5}, 1, {2, 2}}, {{1, 7}, 1, {0, 3}}, {{7, 1}, 1, {3, 0}}},
      {{{3, 3}, 2}}};
  for (const std::vector<kernels::Window>& windows : groups) {
    std::vector<Layer> layers;
    for (const kernels::Window& window : windows) {
      if (!pools) {
        const Tensor filters = trial.random({1, 32, 48 * window.size.area()}, DType::f32);
        layers.push_back(convolution(x, filters, trial.random({1, 32, 1}, DType::f32), window));
      } else if (window.size.area() == 9) {
        for (const Pool::Kind kind : {Pool::Kind::max, Pool::Kind::mean})
          layers.push_back(pooling(x, kind, window));
      }
    }
    trial.result(fmt::format("stride {}", windows[0].stride), join(trial.program(), layers).values,
                 kFp32);
  }
}

void copy_case(Trial& trial, const Sizes& s) {
  const Tensor target = trial.program().activation(s.grid().shape(s.images));
  copy(trial.program(), trial.random(target.shape(), DType::f32), target);
  trial.result("y", target, kRounded);
}

void sum_squares_case(Trial& trial, const Sizes& s) {
  const Tensor norm = Tensor::temporary(DType::f32, {});
  sum_squares(trial.program(),
              trial.random({1, 1, s.layers * 6 * s.width() * s.width()}, DType::f32), norm);
  trial.result("y", norm, kFp32);
}

// The weights start as zeros, so they end as the update itself.
Trial::Recipe update(const Sizes& s, const std::vector<WeightSpec>& specs,
                     const OptimizerConfig& config) {
  return [=](Trial& trial) {
    auto& parameters = trial.own<Parameters>(trial.backend());
    parameters.add_layers(s.layers, [&](Index) {
      for (const WeightSpec& spec : specs) parameters.add("weight", spec);
    });
    const Tensor norm = Tensor::temporary(DType::f32, {});
    const Optimizer& optimizer = trial.update(parameters, config, {.gradients = norm});
    trial.result("squared norm", norm, kFp32);
    const double limit = config.muon ? kOrthogonalised : kFp32;
    // In rows that never straddle two of the weights' own.
    const auto add = [&](const char* name, const Tensor& buffer, double bound) {
      const Index length = std::gcd<Index>(specs.back().cols, specs.front().cols);
      trial.result(name, buffer.reshaped({1, buffer.cols / length, length}), bound);
    };
    add("weights", parameters.masters(), limit);
    add("average", optimizer.averages(config.ema_decays.size() - 1), limit);
    add("bf16 copy", parameters.rounded() ? parameters.rounded() : parameters.masters(),
        limit + kRounded);
    // Without them Adam's first step would be only the gradient's sign.
    for (const Tensor& moment : optimizer.moments()) {
      if (!config.muon) trial.randomise(moment, 0.25F, 2);
      trial.result("moment", moment, kFp32);
    }
  };
}

}  // namespace

std::vector<Case> cases(const DitConfig& model, Index images, const std::string& part,
                        OptimizerConfig optimizer) {
  const Sizes s{model, images};
  const auto sized = [s](auto function, auto... more) {
    return [=](Trial& trial) { function(trial, s, more...); };
  };
  const Index d = s.width();
  const Index ff = s.ff_width();
  const Index patch = s.grid().padded_values();
  optimizer.muon = true;
  const WeightSpec modulation{.rows = 6 * d, .cols = d, .role = Role::hidden, .chunks = 6};
  const WeightSpec qkv{3 * d, d, Role::core, 3};
  const WeightSpec attention_out{d, d, Role::core};
  const WeightSpec ff_in{.rows = 2 * ff, .cols = d, .role = Role::core, .chunks = 2};
  const WeightSpec ff_out{d, ff, Role::core};
  std::vector<Case> all{
      {"attention", sized(attention_case)},
      {"qk_rope", sized(qk_rope_case)},
      {"ada_norm layer", sized(ada_norm_case, true)},
      {"ada_norm rms", sized(ada_norm_case, false)},
      {"swiglu", sized(swiglu_case)},
      {"linear qkv", product(s.tokens(d), 3 * d)},
      {"linear attention_out", product(s.tokens(d), d)},
      {"linear ff_in", product(s.tokens(d), 2 * ff)},
      {"linear ff_out", product(s.tokens(ff), d)},
      {"linear modulation", product(s.per_image(d), 6 * d)},
      {"linear final", product(s.tokens(d), patch)},
      {"self_attention", sized(self_attention_case)},
      {"feed_forward", sized(feed_forward_case)},
      {"residual attention_out", sized(residual_case, d)},
      {"residual ff_out", sized(residual_case, ff)},
      {"adam", update(s, {modulation}, {})},
      {"adam with two averages", update(s, {attention_out}, {.ema_decays = {0.9, 0.99}})},
      {"muon qkv", update(s, {qkv}, optimizer)},
      {"muon attention_out", update(s, {attention_out}, optimizer)},
      {"muon ff_in", update(s, {ff_in}, optimizer)},
      {"muon ff_out", update(s, {ff_out}, optimizer)},
      {"sum_squares", sized(sum_squares_case)},
      {"patches", sized(patches_case)},
      {"squared_error", sized(squared_error_case)},
      {"time_features", sized(time_features_case)},
      {"silu", sized(silu_case)},
      {"embedding", sized(embedding_case)},
      {"euler", sized(euler_case, false)},
      {"euler in fp32", sized(euler_case, true)},
      {"copy", sized(copy_case)},
  };
  if (kernels::has_cudnn()) {
    all.push_back({"inception convolutions", [](Trial& trial) { inception_case(trial, false); }});
    all.push_back({"inception pools", [](Trial& trial) { inception_case(trial, true); }});
  }
  std::vector by_muon{qkv, attention_out, ff_in, ff_out};
  if (optimizer.by_muon(modulation)) {
    all.push_back({"muon modulation", update(s, {modulation}, optimizer)});
    by_muon.insert(by_muon.begin(), modulation);
  }
  if (d <= kMostChainedSide) all.push_back({"muon together", update(s, by_muon, optimizer)});
  std::vector<std::string> names;
  std::erase_if(all, [&](const Case& one) {
    names.push_back(one.name);
    return one.name.find(part) == std::string::npos;
  });
  require(!all.empty(), "no case has '{}' in its name; there are: {}", part,
          fmt::join(names, ", "));
  return all;
}

Flag only_flag(std::string& part) {
  return text_flag("only", part, "TEXT", "Only the cases with this in their names");
}

}  // namespace dither
