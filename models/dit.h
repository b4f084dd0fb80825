// A pixel-space diffusion transformer. docs/recipe.md has it in formulas.
#pragma once

#include "engine/ops/ops.h"
#include "kernels/patches/geometry.h"

namespace dither {

// The defaults are DiT-L.
struct DitConfig {
  Index heads = 8;
  Index head_dim = 128;
  Index layers = 24;
  Index image_size = 256;
  Index patch_size = 16;
  Index classes = 1000;
  bool layer_norm = true;  // else RMSNorm
  // How often training gives an image the label after the last class, which stands for none.
  double label_dropout = 0;

  Index labels() const { return classes + (label_dropout > 0 ? 1 : 0); }
  Index width() const { return heads * head_dim; }
  Index ff_width() const { return round_up(ceil_div(8 * width(), 3), 128); }
  PatchGrid grid() const { return {static_cast<int>(image_size), static_cast<int>(patch_size)}; }
  // The kernels trust a label to be a row of the class table.
  void require_label(Index label) const;
};

class Dit {
 public:
  Dit(const DitConfig& config, Backend backend, Ranks ranks = {});

  const DitConfig& config() const { return config_; }
  const Parameters& parameters() const { return parameters_; }

  // The clean patches that it predicts from noised ones, at fp32 times t, for i32 labels.
  Var forward(const Var& patches, const Tensor& t, const Tensor& labels) const;

 private:
  struct Block {
    Weight modulation, qkv, attention_out, ff_in, ff_out;
  };

  Var condition(Tape& tape, const Tensor& t, const Tensor& labels) const;

  DitConfig config_;
  Parameters parameters_;
  Weight patch_in_, patch_out_, time_in_, time_out_, class_table_, final_modulation_, final_;
  std::vector<Block> blocks_;
  Rope rope_;
};

}  // namespace dither
