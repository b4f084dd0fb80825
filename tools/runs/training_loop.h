#pragma once

#include "data/dataset.h"
#include "tools/runs/run_evaluation.h"
#include "tools/runs/run_start.h"
#include "tools/runs/saver.h"

namespace dither {

// Moves `start`'s position on to the last step, training, logging, saving and evaluating on the
// way. The last step's evaluation is left to the caller. Returns the program's exit code, which is
// success only if the last step was reached and saved.
int run_training(Trainer& trainer, const Dataset& dataset, RunStart& start, RunWriter& writer,
                 Saver& saver, RunEvaluation& evaluation);

}  // namespace dither
