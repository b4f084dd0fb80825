#include "tools/evaluation/features.h"

#include <algorithm>
#include <cstring>

#include "engine/finite.h"
#include "kernels/core/parallel.h"
#include "kernels/core/random.h"
#include "tools/cli/checksum.h"
#include "tools/cluster/team.h"
#include "tools/evaluation/dealing.h"
#include "tools/trials/row_error.h"
#include "tools/trials/timing.h"

namespace dither {
namespace {

constexpr const char* kSourceKey = "dither.source_sha256";
constexpr const char* kStandardSource =
    "6726825d0af5f729cebd5821db510b11b1cfad8faad88a03f1befd49fb9129b2";
// fp32 in another order differs by some 1e-6, and TF32 or a wrong layer by 1e-3 and more.
constexpr double kMostDifference = 1e-4;

// An item's first byte says whether features or a message follow.
constexpr char kFeaturesFollow = 'f', kProblemFollows = 'p';

// No flag changes it, since cuDNN may sum in another order for another batch.
Index batch_size_on(const Device& device) {
  if (device.backend() == Backend::cpu) return 1;
  return simulated(device) ? 2 : 16;
}

SafetensorsFile open_inception(const fs::path& path) {
  constexpr const char* kRemedy = "tools/fetch_inception.py makes that file";
  require(fs::is_regular_file(path), "--inception {} is not a file; {}", path.string(), kRemedy);
  std::string problem = "it has other tensors";
  try {
    SafetensorsFile file(path);
    if (file.contains("Conv2d_1a_3x3.conv.weight")) return file;
  } catch (const Damage& damage) {
    problem = damage.what();
  }
  fail("--inception {} does not hold Inception's converted weights ({}); {}", path.string(),
       problem, kRemedy);
}

}  // namespace

FeatureExtractor::FeatureExtractor(Device& device, const fs::path& weights, FidProtocol protocol,
                                   ExecutorOptions options)
    : backend_(device.backend()), protocol_(protocol) {
  const SafetensorsFile file = open_inception(weights);
  Checksum checksum({});
  const Inception::ReadWeight read = [&](const std::string& name, const Dimensions& dimensions) {
    std::vector<float> values = file.read<float>(name, dimensions);
    require(all_finite(values), "{} is damaged: {} is not finite", weights.string(), name);
    checksum.add(name, dimensions, values);
    return values;
  };
  inception_.emplace(device, read, batch_size_on(device), options.reuse_memory);
  checksum_ = checksum.text();
  team().require_same({"Inception's weights " + checksum_});
  if (Metadata(file.metadata())[kSourceKey] != kStandardSource) {
    announce(
        "WARNING: {} has not come from the weights that define FID, so its figures compare "
        "only with each other",
        weights.string());
  }
  if (backend_ == Backend::cuda) require_same_as_cpu(read);
}

void FeatureExtractor::require_same_as_cpu(const Inception::ReadWeight& read) const {
  std::vector<float> input(Inception::kInputs);
  Random{0, Purpose::benchmark}.fill_normal(input, 0.5F);
  const std::unique_ptr<Device> cpu = open_cpu();
  const std::vector<float> expected = Inception(*cpu, read, 1).features(input);
  // In each place of a batch.
  std::vector<float> inputs, all_expected;
  for (Index i = 0; i < batch_size(); ++i) {
    inputs.insert(inputs.end(), input.begin(), input.end());
    all_expected.insert(all_expected.end(), expected.begin(), expected.end());
  }
  const double difference =
      worst_row_error(inception_->features(inputs), all_expected, Inception::kFeatures);
  require(difference <= kMostDifference,
          "Inception's features on this GPU differ from the CPU's by {:.2g}, so FID would be "
          "wrong; `dither check --only inception` finds the layer",
          difference);
}

std::vector<float> FeatureExtractor::features(const std::vector<Image>& images) const {
  std::vector<float> inputs(images.size() * Inception::kInputs);
  parallel_for(std::ssize(images), [&](Index i) {
    to_inception_input(images[i].pixels.data(), images[i].width, images[i].height, protocol_,
                       &inputs[i * Inception::kInputs]);
  });
  std::vector<float> features = inception_->features(inputs);
  require(all_finite(features), "Inception's features are not finite, so its weights are wrong");
  return features;
}

StoredStatistics FeatureExtractor::statistics(
    const std::string& what, Index count, Index batch,
    const std::function<std::vector<ReadImage>(Share)>& get,
    const std::function<void(Index, const std::string&)>& unreadable) const {
  constexpr std::size_t kBytes = Inception::kFeatures * sizeof(float);
  const auto make = [&](Share share) {
    std::vector<ReadImage> all = get(share);
    std::vector<Image> readable;
    for (ReadImage& read : all) {
      if (read.problem.empty()) readable.push_back(std::move(read.image));
    }
    const std::vector<float> values = features(readable);
    const char* next = reinterpret_cast<const char*>(values.data());
    Items items;
    for (const ReadImage& read : all) {
      items.push_back(read.problem.empty()
                          ? kFeaturesFollow +
                                std::string(std::exchange(next, next + kBytes), kBytes)
                          : kProblemFollows + read.problem);
    }
    return items;
  };
  FeatureSums sums;
  std::vector<float> row(Inception::kFeatures);
  deal_out(what, count, batch, make, [&](Index i, const std::string& item) {
    if (item[0] == kProblemFollows) return unreadable(i, item.substr(1));
    std::memcpy(row.data(), &item[1], kBytes);
    sums.add(row);
  });
  return {team().first() ? sums.finish() : Statistics{}, protocol_, checksum_};
}

}  // namespace dither
