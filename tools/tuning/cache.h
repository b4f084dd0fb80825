// Verdicts, kept for each build, card and job in the cache folder.
#pragma once

#include "engine/files.h"
#include "tools/tuning/job.h"

namespace dither {

class VerdictCache {
 public:
  VerdictCache(const Device& device, const TuningJob& job);

  fs::path path() const;
  // Nothing, if the file is missing or damaged.
  std::optional<Verdicts> load() const;
  // Only warns if it cannot, as the run loses nothing by that.
  void save(const Verdicts& verdicts) const;

 private:
  Figures key_;
};

}  // namespace dither
