#include "tools/settings/settings.h"

#include <algorithm>

#include "kernels/core/error.h"
#include "tools/cluster/team.h"
#include "tools/settings/data_settings.h"
#include "tools/settings/optimizer_settings.h"

namespace dither {

Flags model_flags(DitConfig& model) {
  constexpr Index kLeastHeadDim = 64;
  return {
      integer_flag("heads", model.heads, 1, kernels::kMaxNormWidth / kLeastHeadDim,
                   "Attention heads; the width is heads times head-dim"),
      integer_flag("head-dim", model.head_dim, kLeastHeadDim, 128, "Values in a head: 64 or 128"),
      integer_flag("layers", model.layers, 1, 1024, "Transformer blocks"),
      image_size_flag(model.image_size, "Side of an image, in pixels"),
      integer_flag("patch-size", model.patch_size, 1, 256, "Side of a patch, in pixels"),
      integer_flag("classes", model.classes, 1, 1'000'000,
                   "Rows of the class table; train counts them in the data"),
      choice_flag("norm", model.layer_norm, {"rms", "layer"}, "RMSNorm or LayerNorm"),
      number_flag("label-dropout", model.label_dropout, kFromZero, "SHARE",
                  "The share of images that train with no label, for guidance"),
  };
}

void validate(const DitConfig& model) {
  constexpr Index kMaxTokens = 1 << 16;
  require(model.head_dim == 64 || model.head_dim == 128, "--head-dim takes 64 or 128, not {}",
          model.head_dim);
  require(model.label_dropout < 1, "--label-dropout takes a share below 1, not {}",
          model.label_dropout);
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
      choice_flag("kernels", settings.kernels, {"auto", "portable", "ampere", "hopper"},
                  "auto tries each variant on the GPU, and takes the fastest that is right"),
      integer_flag("kernel-timeout", settings.kernel_timeout, 1, 86'400,
                   "Seconds after which a variant counts as hanging in that trial"),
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

std::optional<Family> DeviceSettings::forced_family() const {
  if (kernels == Kernels::automatic) return std::nullopt;
  return static_cast<Family>(static_cast<int>(kernels) - static_cast<int>(Kernels::portable));
}

std::optional<Backend> demanded_backend(const DeviceSettings& settings) {
  using Wish = DeviceSettings::Choice;
  using Precision = DeviceSettings::Precision;
  const bool needs_cpu = settings.choice == Wish::cpu || settings.precision == Precision::fp32;
  const bool needs_cuda = settings.choice == Wish::cuda || settings.precision == Precision::bf16;
  require(!(needs_cpu && needs_cuda),
          "--device and --precision disagree: the CPU computes in fp32, and CUDA in bf16");
  if (needs_cpu) return Backend::cpu;
  return needs_cuda ? std::optional(Backend::cuda) : std::nullopt;
}

std::unique_ptr<Device> open_device(const DeviceSettings& settings) {
  using Wish = DeviceSettings::Choice;
  const std::optional<Backend> demanded = demanded_backend(settings);
  const Ranks& ranks = team().ranks();
  require(!ranks.networked || demanded != Backend::cpu,
          "the CPU works alone; --gpus and launchers need a GPU for each process");
  std::string reason = settings.choice == Wish::automatic ? "for that precision" : "as asked";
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
              settings.choice == Wish::cuda ? "--device cuda" : "--precision bf16", error.what());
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
  return model_flags(settings.model) + batch_flags(settings) + optimizer_flags(settings.optimizer) +
         Flags{seed_flag(settings.seed)} + device_flags(settings.device);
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
  return integer_flag("seed", seed, 0, kMaxSeed, "Decides every random draw");
}

Flag sample_steps_flag(Index& steps) {
  return integer_flag("sample-steps", steps, 1, 100'000, "The solver's steps for a sample");
}

}  // namespace dither
