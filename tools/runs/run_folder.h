// The files of one training run.
#pragma once

#include <map>
#include <optional>

#include "engine/safetensors.h"

namespace dither {

class RunFolder {
 public:
  explicit RunFolder(fs::path root) : root_(std::move(root)) {}

  const fs::path& root() const { return root_; }
  fs::path config() const { return root_ / "config.json"; }
  fs::path metrics() const { return root_ / "metrics.jsonl"; }
  fs::path discarded_metrics() const { return root_ / "discarded.jsonl"; }
  fs::path model() const { return root_ / "model.safetensors"; }
  fs::path checkpoint_folder() const { return root_ / "checkpoints"; }
  fs::path checkpoint(Index step) const;
  fs::path samples(Index step) const;

  bool has_logged_steps() const { return fs::exists(metrics()) && !fs::is_empty(metrics()); }
  // By step.
  std::map<Index, fs::path> checkpoints() const;
  // Reads it through. Says what is wrong with each newer one.
  std::optional<SafetensorsFile> newest_whole_checkpoint() const;

 private:
  fs::path root_;
};

// A new, empty folder under runs/, named after the time.
fs::path fresh_run_folder();

}  // namespace dither
