#include "tools/runs/run_evaluation.h"

#include "tools/cluster/team.h"
#include "tools/evaluation/dealing.h"
#include "tools/evaluation/sample_files.h"
#include "tools/runs/weights.h"

namespace dither {

int RunEvaluation::complete(TrainingPosition position) {
  int signal = 0;
  trainer_.with_averages([&] {
    try {
      evaluate(position);
    } catch (const Stopped& stopped) {
      signal = stopped.signal;
    }
  });
  return signal;
}

void RunEvaluation::evaluate(TrainingPosition position) {
  if (!inference_) {
    inference_.emplace(trainer_.device(), settings_.device, trainer_.model(),
                       std::min(trainer_.micro_batch(), kDefaultSampleBatch));
  }
  const Inference& inference = *inference_;
  if (evaluator_.has_validation())
    log_once(position, "val_loss", [&] { return evaluator_.validation_loss(inference); });

  const fs::path picture = writer_.folder().samples(position.step);
  try {
    write_samples(inference, settings_.evaluation.sampler, settings_.preview(), picture);
    announce("samples: {}", picture.string());
  } catch (const NotFinite& error) {
    announce("WARNING: at step {}, {}", position.step, error.what());
  }

  if (settings_.fid_due(position.step))
    log_once(position, "fid", [&] { return evaluator_.fid(inference); });
}

// Training finds out for itself whether it has diverged.
void RunEvaluation::log_once(TrainingPosition position, const std::string& key,
                             const std::function<Figures()>& measure) {
  if (team().sum(writer_.has_logged(position.step, key) ? 1 : 0) > 0) {
    return announce("{}: step {} has its figure already; `dither eval` computes another", key,
                    position.step);
  }
  Figures figures;
  try {
    figures = measure();
    announce("{}: {:.5g} at step {}", key, figures[key].get<double>(), position.step);
  } catch (const NotFinite& error) {
    announce("WARNING: at step {}, {}", position.step, error.what());
    figures[key] = nullptr;
  }
  figures["weights"] = average_name(settings_.optimizer.ema_decays.front());
  writer_.add_to_log(position, figures);
}

}  // namespace dither
