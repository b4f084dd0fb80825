// Saves checkpoints in the background. Training pauses only while each rank copies its tensors to
// its host; a thread then brings them to rank 0's file. All ranks make the same calls.
#pragma once

#include <future>

#include "engine/snapshot.h"
#include "tools/runs/run_writer.h"

namespace dither {

class Saver {
 public:
  struct Outcome {
    Index step = 0;
    std::string not_finite;  // a tensor, for which nothing was saved
    double paused_seconds = 0, writing_seconds = 0;
  };

  // If the hosts have no room for the copies, it says so, and start() does all the work.
  Saver(const Trainer& trainer, RunWriter& writer, std::string config, Metadata circumstances);

  // No step and no other save may be pending.
  void start(TrainingPosition position);
  bool pending() const { return job_.valid(); }
  // Whether finish() would return at once. Only rank 0 knows.
  bool written() const;
  // Waits for the pending save. Throws if it could not be written.
  Outcome finish();

 private:
  std::vector<float> fetch(std::size_t tensor) const;
  Outcome write(TrainingPosition position) const;

  Device& device_;
  RunWriter& writer_;
  std::string config_;
  Metadata circumstances_;
  std::vector<StoredTensor> tensors_;
  std::optional<Snapshot> snapshot_;
  double paused_seconds_ = 0;
  std::future<Outcome> job_;  // last, since its destructor waits for a thread that uses the rest
};

}  // namespace dither
