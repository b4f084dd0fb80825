// FID between two sides, each a set of images or a file of statistics.
#pragma once

#include "tools/evaluation/features.h"
#include "tools/evaluation/settings.h"
#include "tools/output/figures.h"

namespace dither {

class FidSide {
 public:
  // What `settings.path` names. Images are cropped to `image_size`, unless that is 0.
  FidSide(const DataSettings& settings, Index image_size);
  // For images that outlive it.
  FidSide(const Dataset& images, const DataSettings& settings, Index image_size);

  // Nothing, for images, which serve either.
  std::optional<FidProtocol> protocol() const;
  bool needs_inception() const { return images_ != nullptr; }
  const std::string& name() const { return name_; }

  enum class Cache { no, yes };
  // Makes statistics() ready. Throws if a file's come from other weights than the extractor's.
  void measure(const FeatureExtractor& extractor, Cache cache);
  // Of images, only rank 0 has them.
  const StoredStatistics& statistics() const { return statistics_; }

 private:
  void measure_images(const FeatureExtractor& extractor);
  fs::path cache_file(const FeatureExtractor& extractor) const;

  std::string name_;
  std::unique_ptr<Dataset> owned_;
  const Dataset* images_ = nullptr;
  Index image_size_;
  double max_unreadable_;
  StoredStatistics statistics_;
};

// The one that was asked for or that a file has, and otherwise `blog`. Throws if they differ.
FidProtocol choose_protocol(const FidSettings& settings, const std::vector<const FidSide*>& sides);

// `fid`, and what it was computed from. All ranks get it.
Figures fid_figures(const StoredStatistics& samples, const StoredStatistics& reference,
                    FidProtocol protocol);

}  // namespace dither
