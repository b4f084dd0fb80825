// A model's validation loss and FID. All ranks make the same calls, and get the same figures.
#pragma once

#include "tools/evaluation/fid.h"
#include "tools/evaluation/samples.h"

namespace dither {

class Evaluator {
 public:
  // Checks every file, and computes FID's reference. Inception's memory counts against
  // --max-memory. `held_out` may be null, and must outlive it.
  Evaluator(Device& device, const EvaluationSettings& settings, const DeviceSettings& hardware,
            const DitConfig& model, const Dataset* held_out, const DataSettings& data);

  bool has_validation() const { return !validation_.empty(); }
  bool has_fid() const { return extractor_.has_value(); }
  // The most images that either figure passes through the model.
  Index most_images() const { return std::max(std::ssize(validation_), fid_count_); }

  // `val_loss` or `fid`, with what it was computed from. These throw as deal_out does.
  Figures validation_loss(const Inference& inference) const;
  Figures fid(const Inference& inference) const;

 private:
  void choose_validation_images(const DitConfig& model);
  void prepare_fid(Device& device, const DeviceSettings& hardware, Index image_size,
                   const DataSettings& data);

  EvaluationSettings settings_;
  const Dataset* held_out_;
  std::vector<Index> validation_;
  std::optional<FeatureExtractor> extractor_;
  std::optional<FidSide> reference_;
  Index fid_count_ = 0;
};

}  // namespace dither
