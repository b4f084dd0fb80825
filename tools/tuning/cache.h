// Verdicts, kept for each build, card and job in $XDG_CACHE_HOME/dither, or else ~/.cache/dither.
#pragma once

#include "engine/files.h"
#include "tools/tuning/job.h"

namespace dither {

class VerdictCache {
 public:
  VerdictCache(const Device& device, const TuningJob& job);

  const fs::path& path() const { return path_; }
  // Nothing, if the file is missing or damaged.
  std::optional<Verdicts> load() const;
  // Only warns if it cannot, as the run loses nothing by that.
  void save(const Verdicts& verdicts) const;

 private:
  Figures key_;
  fs::path path_;
};

}  // namespace dither
