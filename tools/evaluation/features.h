// Inception on a device, with the weights of a file: from images to their statistics.
#pragma once

#include "models/inception.h"
#include "models/inception_input.h"
#include "tools/evaluation/images.h"
#include "tools/evaluation/statistics_file.h"

namespace dither {

class FeatureExtractor {
 public:
  // On a GPU, throws unless one image's features agree with the CPU's.
  FeatureExtractor(Device& device, const fs::path& weights, FidProtocol protocol,
                   ExecutorOptions options = {});

  FidProtocol protocol() const { return protocol_; }
  // Of the weights.
  const std::string& checksum() const { return checksum_; }
  Backend backend() const { return backend_; }
  Index batch_size() const { return inception_->batch_size(); }
  Index memory_bytes() const { return inception_->memory_bytes(); }

  // [images, 2048]
  std::vector<float> features(const std::vector<Image>& images) const;

  // Of `count` images, which `get` gives up to `batch` at a time. The ranks share them, and only
  // rank 0 has the result. There `unreadable` hears of each image that is left out.
  StoredStatistics statistics(
      const std::string& what, Index count, Index batch,
      const std::function<std::vector<ReadImage>(Share)>& get,
      const std::function<void(Index, const std::string&)>& unreadable = {}) const;

 private:
  void require_same_as_cpu(const Inception::ReadWeight& read) const;

  Backend backend_;
  FidProtocol protocol_;
  std::string checksum_;
  std::optional<Inception> inception_;
};

}  // namespace dither
