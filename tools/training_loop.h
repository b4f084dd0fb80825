#pragma once

#include "data/dataset.h"
#include "tools/run_start.h"
#include "tools/saver.h"

namespace dither {

// Trains from `start` to the last step, logging and saving on the way. Returns the program's exit
// code, which is success only if the last step was reached and saved.
int run_training(Trainer& trainer, const Dataset& dataset, const RunStart& start, RunWriter& writer,
                 Saver& saver);

}  // namespace dither
