// The right to write to a run folder, which one process holds at a time. On the ranks after the
// first it does nothing.
#pragma once

#include <set>

#include "tools/output/figures.h"
#include "tools/runs/checkpoint.h"
#include "tools/runs/run_folder.h"

namespace dither {

// For a line of the log, in its order.
using LogFigures = std::vector<std::pair<std::string, float>>;

class RunWriter {
 public:
  // Refuses a folder that is in use, or that holds something else. It creates nothing yet, so that
  // a mistake leaves no folder. An empty `root` becomes a fresh one then.
  explicit RunWriter(const fs::path& root);

  const RunFolder& folder() const { return folder_; }

  // Writes the config, and takes the folder back to `step`, from which training goes on.
  void begin(const std::string& config, Index step);
  void log(TrainingPosition position, const LogFigures& figures);
  // These are for the newest step. No save may be under way when `fid` is added.
  void add_to_log(TrainingPosition position, const Figures& figures);
  bool has_logged(Index step, const std::string& key) const;

  // These are for the thread that writes a checkpoint, before and after.
  void sync_log();
  void prune() const;

 private:
  void lock();
  void read_log();
  void append(std::string line);
  void cut_log(Index step, bool keep_a_copy) const;

  RunFolder folder_;
  std::optional<File> metrics_;  // also carries the lock
  std::string last_line_;
  std::set<Index> steps_with_fid_;
};

}  // namespace dither
