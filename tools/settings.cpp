#include "tools/settings.h"

#include <algorithm>

#include "kernels/core/error.h"
#include "tools/cluster/team.h"

namespace dither {

Flags model_flags(DitConfig& model) {
  constexpr Index kLeastHeadDim = 64;
  return {
      integer_flag("heads", model.heads, 1, kernels::kMaxNormWidth / kLeastHeadDim,
                   "Attention heads; the width is heads times head-dim"),
      integer_flag("head-dim", model.head_dim, kLeastHeadDim, 128, "Values in a head: 64 or 128"),
      integer_flag("layers", model.layers, 1, 1024, "Transformer blocks"),
      integer_flag("image-size", model.image_size, 1, 4096, "Side of an image, in pixels"),
      integer_flag("patch-size", model.patch_size, 1, 256, "Side of a patch, in pixels"),
      integer_flag("classes", model.classes, 1, 1'000'000,
                   "Rows of the class table; train counts them in the data"),
      choice_flag("norm", model.layer_norm, {"rms", "layer"}, "RMSNorm or LayerNorm"),
  };
}

void validate(const DitConfig& model) {
  constexpr Index kMaxTokens = 1 << 16;
  require(model.head_dim == 64 || model.head_dim == 128, "--head-dim takes 64 or 128, not {}",
          model.head_dim);
  require(model.image_size % model.patch_size == 0,
          "--image-size {} is not a multiple of --patch-size {}", model.image_size,
          model.patch_size);
  require(model.grid().tokens() <= kMaxTokens,
          "--image-size {} and --patch-size {} make {} tokens, and the limit is {}",
          model.image_size, model.patch_size, model.grid().tokens(), kMaxTokens);
  require(model.width() <= kernels::kMaxNormWidth,
          "--heads {} and --head-dim {} make a width of {}, and the limit is {}", model.heads,
          model.head_dim, model.width(), kernels::kMaxNormWidth);
}

Flags device_flags(DeviceSettings& settings) {
  const std::vector<std::string> off_on{"off", "on"};
  return {
      choice_flag("device", settings.choice, {"auto", "cpu", "cuda"},
                  "auto takes a GPU if there is one"),
      choice_flag("precision", settings.precision, {"auto", "fp32", "bf16"},
                  "The CPU computes in fp32, and CUDA in bf16"),
      amount_flag("max-memory", settings.max_gibibytes, "GIB",
                  "The most memory to take; by default what is free"),
      choice_flag("graphs", settings.executor.graphs, off_on, "Launch through CUDA graphs"),
      choice_flag("memory-reuse", settings.executor.reuse_memory, off_on,
                  "Pack temporaries into one arena"),
  };
}

Index DeviceSettings::memory_limit() const {
  return static_cast<Index>(std::min(max_gibibytes.value_or(INFINITY), 0x1p32) * 0x1p30);
}

std::optional<Backend> demanded_backend(const DeviceSettings& settings) {
  using Choice = DeviceSettings::Choice;
  using Precision = DeviceSettings::Precision;
  const bool needs_cpu = settings.choice == Choice::cpu || settings.precision == Precision::fp32;
  const bool needs_cuda = settings.choice == Choice::cuda || settings.precision == Precision::bf16;
  require(!(needs_cpu && needs_cuda),
          "--device and --precision disagree: the CPU computes in fp32, and CUDA in bf16");
  if (needs_cpu) return Backend::cpu;
  return needs_cuda ? std::optional(Backend::cuda) : std::nullopt;
}

std::unique_ptr<Device> open_device(const DeviceSettings& settings) {
  using Choice = DeviceSettings::Choice;
  const std::optional<Backend> demanded = demanded_backend(settings);
  const Ranks& ranks = team().ranks();
  require(!ranks.networked || demanded != Backend::cpu,
          "the CPU works alone; --gpus and launchers need a GPU for each process");
  std::string reason = settings.choice == Choice::automatic ? "for that precision" : "as asked";
  std::unique_ptr<Device> device;
  if (ranks.networked) {
    device = open_cuda(team().membership());
    reason = fmt::format("{} of them, through NCCL", ranks.count);
  } else if (demanded != Backend::cpu) {
    try {
      device = open_cuda();
      if (!demanded) reason = "the first GPU";
    } catch (const Error& error) {
      require(!demanded, "{} needs a GPU, but {}",
              settings.choice == Choice::cuda ? "--device cuda" : "--precision bf16", error.what());
      reason = error.what();
    }
  }
  if (!device) device = open_cpu();
  device->limit_memory(settings.memory_limit());
  announce("device: {}, {} ({})", device->name(),
           device->backend() == Backend::cpu ? "fp32" : "bf16", reason);
  return device;
}

Flags step_flags(StepSettings& settings) {
  OptimizerConfig& optimizer = settings.optimizer;
  const Flags own{
      rate_flag("lr", optimizer.adam_rate, "Adam's rate, before muP's factor"),
      toggle_flag("muon", optimizer.muon, "Train the attention and feed-forward weights with Muon"),
      amount_flag("muon-lr", optimizer.muon_rate, "RATE",
                  "Muon's rate; by default 0.004, or --lr with --muon-scale rms"),
      choice_flag("muon-scale", optimizer.muon_scale, {"spectral", "rms"},
                  "How Muon's update is scaled for a matrix's shape"),
      choice_flag("newton-schulz", optimizer.newton_schulz, {"gram", "plain"},
                  "Muon's iteration; the two differ in cost and in rounding"),
      seed_flag(settings.seed),
  };
  return model_flags(settings.model) + batch_flags(settings) + own + device_flags(settings.device);
}

Flags batch_flags(StepSettings& settings) {
  return {batch_size_flag(settings.batch_size),
          integer_flag("micro-batch", settings.micro_batch, 1, kMaxBatch,
                       "Images in memory at once; by default as many as fit")};
}

Flag batch_size_flag(Index& size) {
  return integer_flag("batch-size", size, 1, kMaxBatch, "Images in a step, on all GPUs together");
}

Flag seed_flag(Index& seed) {
  constexpr Index kExactInJson = (Index{1} << 53) - 1;
  return integer_flag("seed", seed, 0, kExactInJson, "Decides every random draw");
}

Flag sample_steps_flag(Index& steps) {
  return integer_flag("sample-steps", steps, 1, 100'000, "Euler steps for a sample");
}

}  // namespace dither
