#include "models/dit.h"

#include "kernels/core/error.h"
#include "kernels/timestep/timestep.h"
#include "models/rope.h"

namespace dither {
namespace {

constexpr Index kBottleneck = 128;
constexpr float kFinalEpsilon = 1e-6F;

}  // namespace

void DitConfig::require_label(Index label) const {
  require(0 <= label && label < classes, "label {} is not one of the model's {} classes", label,
          classes);
}

Dit::Dit(const DitConfig& config, Backend backend, Ranks ranks)
    : config_(config),
      parameters_(backend),
      rope_(golden_gate_rope(config.heads, config.head_dim, config.grid().side())) {
  const Index d = config.width();
  const Index ff = config.ff_width();
  const Index patch = config.grid().values();
  const auto add = [&](const std::string& name, WeightSpec spec) {
    return parameters_.add(name + ".weight", spec);
  };

  patch_in_ = add("patch_embed.0", {kBottleneck, patch, Role::edge});
  patch_out_ = add("patch_embed.1", {d, kBottleneck, Role::edge});
  time_in_ = add("timestep_embedder.input_proj", {d, kernels::kTimeFeatures, Role::edge});
  time_out_ = add("timestep_embedder.out_proj", {d, d, Role::hidden});
  class_table_ = add("class_embedder", {.rows = config.labels(), .cols = d, .deviation = 1});
  parameters_.add_layers(config.layers, [&](Index layer) {
    const std::string block = "blocks." + std::to_string(layer);
    blocks_.push_back({
        add(block + ".adaLN_modulation.1",
            {.rows = 6 * d, .cols = d, .role = Role::hidden, .chunks = 6}),
        add(block + ".self_attention.qkv_proj", {3 * d, d, Role::core, /*matrices=*/3}),
        add(block + ".self_attention.attn_out_proj", {d, d, Role::core}),
        add(block + ".feed_forward.ff_in_proj",
            {.rows = 2 * ff, .cols = d, .role = Role::core, .chunks = 2}),
        add(block + ".feed_forward.ff_out_proj", {d, ff, Role::core}),
    });
  });
  final_modulation_ = add("final_layer.adaLN_modulation.1", {2 * d, d, Role::hidden});
  final_ = add("final_layer.linear", {.rows = patch, .cols = d, .deviation = 0});
  parameters_.share_out(ranks);
}

Var Dit::condition(Tape& tape, const Tensor& t, const Tensor& labels) const {
  const Var time = linear(silu(linear(time_features(tape, t), time_in_)), time_out_);
  return with_many_readers(silu(add_embedding(time, class_table_, labels)));
}

Var Dit::forward(const Var& patches, const Tensor& t, const Tensor& labels) const {
  const Var cond = condition(patches.tape(), t, labels);
  Residual x(linear(linear(patches, patch_in_), patch_out_), {.centred = config_.layer_norm});

  for (const Block& w : blocks_) {
    const auto [shift1, scale1, gate1, shift2, scale2, gate2] =
        chunk<6>(linear(cond, w.modulation));
    x.add_gated(gate1, self_attention(x.ada_norm(shift1, scale1), w.qkv, w.attention_out, rope_));
    x.add_gated(gate2, feed_forward(x.ada_norm(shift2, scale2), w.ff_in, w.ff_out));
  }

  const auto [shift, scale] = chunk<2>(linear(cond, final_modulation_));
  return linear(x.ada_norm(shift, scale, kFinalEpsilon), final_, mup_factor(config_.width()));
}

}  // namespace dither
