#pragma once

#include "data/dataset.h"
#include "tools/run_settings.h"

namespace dither {

// Trains from `start` to the last step, logging and saving on the way. Returns the program's exit
// code, which is success only if the last step was reached.
int run_training(Trainer& trainer, const Dataset& dataset, const RunSettings& settings,
                 RunWriter& writer, TrainingPosition start);

}  // namespace dither
