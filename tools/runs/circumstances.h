// What a run's last bits depend on, besides its flags. A checkpoint records it.
#pragma once

#include "data/dataset.h"
#include "tools/training/trainer.h"

namespace dither {

// As entries for a checkpoint's metadata.
Metadata circumstances_of(const Trainer& trainer, const Dataset& dataset);

// Says which differ from those that the checkpoint records.
void announce_changes(const SafetensorsFile& checkpoint, const Metadata& circumstances);

// If it was trained on as many devices of this name, has the settings keep its micro-batch and
// kernels.
void recall_circumstances(const SafetensorsFile& checkpoint, const Device& device,
                          StepSettings& settings);

// "N images in M classes"
std::string summary_of(const Dataset& dataset);

}  // namespace dither
