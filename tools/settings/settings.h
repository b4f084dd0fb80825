// What a user can set, in groups that the commands share.
#pragma once

#include "engine/executor.h"
#include "models/dit.h"
#include "optim/optimizer.h"
#include "tools/cli/flags.h"

namespace dither {

constexpr Index kMaxSteps = INT32_MAX;
constexpr Index kMaxBatch = 1 << 16;
constexpr Index kMaxSeed = (Index{1} << 53) - 1;  // which JSON holds exactly

Flags model_flags(DitConfig& model);
// Throws an Error, in terms of flags, unless the values fit together.
void validate(const DitConfig& model);

struct DeviceSettings {
  enum class Choice { automatic, cpu, cuda };
  enum class Precision { automatic, fp32, bf16 };
  enum class Kernels { automatic, portable, ampere, hopper };

  Choice choice = Choice::automatic;
  Precision precision = Precision::automatic;
  Kernels kernels = Kernels::automatic;
  Index kernel_timeout = 120;  // seconds
  std::optional<double> max_gibibytes;
  ExecutorOptions executor;

  Index memory_limit() const;
  std::optional<Family> forced_family() const;
};
Flags device_flags(DeviceSettings& settings);
// Nothing, if the flags leave it open.
std::optional<Backend> demanded_backend(const DeviceSettings& settings);
// Says which device it chose, and why.
std::unique_ptr<Device> open_device(const DeviceSettings& settings);

// All that a training step depends on.
struct StepSettings {
  DitConfig model;
  OptimizerConfig optimizer;
  Index batch_size = 256;
  Index micro_batch = 0;          // 0 leaves it to the trainer
  Index earlier_micro_batch = 0;  // which the trainer then keeps if it fits, so that no bit changes
  std::string earlier_kernels;    // likewise, if they are right on this card
  bool gather_weights =
      true;  // without it, ranks train on stale weights: only for timing what it costs
  Index seed = 0;
  DeviceSettings device;
};
Flags step_flags(StepSettings& settings);
Flags batch_flags(StepSettings& settings);

Flag batch_size_flag(Index& size);
Flag seed_flag(Index& seed);

constexpr Index kDefaultSampleSteps = 50;
Flag sample_steps_flag(Index& steps);

}  // namespace dither
