// Evaluation as a run does it between two steps: of the averaged weights, into its log and folder.
#pragma once

#include "tools/evaluation/evaluator.h"
#include "tools/runs/run_settings.h"
#include "tools/runs/run_writer.h"

namespace dither {

class RunEvaluation {
 public:
  RunEvaluation(const Evaluator& evaluator, const RunSettings& settings, Trainer& trainer,
                RunWriter& writer)
      : evaluator_(evaluator), settings_(settings), trainer_(trainer), writer_(writer) {}

  // Does what is due at this step and is not in the log yet. It leaves the trainer without the
  // memory for a step. Returns the signal that stopped it, or 0.
  int complete(TrainingPosition position);

 private:
  void evaluate(TrainingPosition position);
  void log_once(TrainingPosition position, const std::string& key,
                const std::function<Figures()>& measure);

  const Evaluator& evaluator_;
  const RunSettings& settings_;
  Trainer& trainer_;
  RunWriter& writer_;
  std::optional<Inference> inference_;
};

}  // namespace dither
