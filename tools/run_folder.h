// The files of one training run.
#pragma once

#include <map>
#include <optional>

#include "tools/checkpoint.h"

namespace dither {

class RunFolder {
 public:
  explicit RunFolder(fs::path root) : root_(std::move(root)) {}

  const fs::path& root() const { return root_; }
  fs::path config() const { return root_ / "config.json"; }
  fs::path metrics() const { return root_ / "metrics.jsonl"; }
  fs::path model() const { return root_ / "model.safetensors"; }
  fs::path checkpoint(Index step) const;
  fs::path samples(Index step) const;

  bool has_logged_steps() const { return fs::exists(metrics()) && !fs::is_empty(metrics()); }
  // By step.
  std::map<Index, fs::path> checkpoints() const;
  std::optional<fs::path> newest_checkpoint() const;

 private:
  fs::path root_;
};

// The right to write to a run folder, which one process holds at a time. On the ranks after the
// first it writes nothing, and only sends its part of a checkpoint.
class RunWriter {
 public:
  // Creates the folder if need be. Refuses one that is in use, or that holds something else.
  explicit RunWriter(RunFolder folder);

  // Writes the config, and cuts the log back to `step`, from which training goes on.
  void begin(const std::string& config, Index step);
  void log(TrainingPosition position, StepResult result);
  // Saves a checkpoint, and then removes those that are no longer needed.
  void save(const Trainer& trainer, TrainingPosition position);

  // Checkpoints at multiples of this are kept for good.
  static constexpr Index kMilestone = 50'000;

 private:
  RunFolder folder_;
  std::optional<File> metrics_;  // also carries the lock
  std::string config_;
};

// A new, empty folder under runs/, named after the time.
fs::path fresh_run_folder();

}  // namespace dither
