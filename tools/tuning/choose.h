// From --kernels to the variants that a program is traced with. All ranks call these together.
#pragma once

#include "tools/settings/settings.h"
#include "tools/tuning/job.h"

namespace dither {

// The last family that every rank's device can run. Throws if --kernels asks for more.
Family family_at_hand(const Device& device, const DeviceSettings& settings);
// What --kernels means where nothing is tried: in a plan, and under gpusim.
KernelChoices untried_kernels(const DeviceSettings& settings, Family at_hand);
bool tries_kernels(const Device& device, const DeviceSettings& settings);

// Rank 0 chooses for all. It keeps the variants of `earlier`, which is a checkpoint's, if they are
// right on this card.
KernelChoices choose_kernels(const Device& device, const DeviceSettings& settings, TuningJob job,
                             const std::string& earlier = "");
KernelChoices choose_sampling_kernels(const Device& device, const DeviceSettings& settings,
                                      const DitConfig& model, Index batch_size);

// The named variants, for a checkpoint.
std::string to_text(const KernelChoices& kernels);

}  // namespace dither
