#include "tools/checkpoint.h"

#include <fmt/format.h>

#include <set>

#include "kernels/core/error.h"
#include "kernels/timestep/math.h"
#include "models/rope.h"
#include "tools/cluster/collect.h"

namespace dither {
namespace {

constexpr const char* kKind = "dither.kind";
constexpr const char* kVersion = "dither.version";
constexpr const char* kConfig = "dither.config";
constexpr const char* kStep = "dither.step";
constexpr const char* kSeconds = "dither.train_seconds";
constexpr const char* kDevice = "dither.device";
constexpr const char* kMicroBatch = "dither.micro_batch";
constexpr const char* kCurrentVersion = "1";
constexpr const char* kAverage = "ema.";

Metadata describe(const char* kind, const std::string& config) {
  // Python's loaders ask for "format".
  return {{"format", "pt"}, {kKind, kind}, {kVersion, kCurrentVersion}, {kConfig, config}};
}

std::string devices(const Device& device) {
  return fmt::format("{} x {}", device.ranks().count, device.name());
}

// Empty for a file from elsewhere.
std::string kind_of(const SafetensorsFile& file) {
  Metadata metadata = file.metadata();
  require(!metadata.contains(kKind) || metadata[kVersion] == kCurrentVersion,
          "{} has format version {}, and this build reads version {}", file.path().string(),
          metadata[kVersion], kCurrentVersion);
  return metadata[kKind];
}

std::vector<StoredTensor> averages_and_moments(const Trainer& trainer) {
  std::vector<StoredTensor> tensors = trainer.optimizer().state();
  for (const StoredTensor& average :
       trainer.model().parameters().stored(kAverage, trainer.optimizer().averages())) {
    tensors.push_back(average);
  }
  return tensors;
}

// Too few --layers would otherwise load a part of the model, and say nothing.
void require_no_other_weights(const SafetensorsFile& file, const Parameters& parameters) {
  std::set<std::string> known;
  for (const Weight& weight : parameters.weights()) known.insert(weight.name);
  for (const std::string& name : file.names()) {
    require(!name.starts_with("blocks.") || known.contains(name),
            "{} holds {}, which a model with these flags does not have", file.path().string(),
            name);
  }
}

}  // namespace

void save_checkpoint(const fs::path& path, const Trainer& trainer, const std::string& config,
                     TrainingPosition position) {
  const Parameters& parameters = trainer.model().parameters();
  std::vector<StoredTensor> tensors = parameters.stored("", parameters.masters());
  for (const StoredTensor& tensor : averages_and_moments(trainer)) tensors.push_back(tensor);
  Metadata metadata = describe("checkpoint", config);
  metadata[kStep] = fmt::to_string(position.step);
  metadata[kSeconds] = fmt::to_string(position.train_seconds);
  metadata[kDevice] = devices(trainer.device());
  metadata[kMicroBatch] = fmt::to_string(trainer.micro_batch());
  write_collected(trainer.device(), tensors, {}, path, metadata);
}

TrainingPosition load_checkpoint(const SafetensorsFile& file, const Trainer& trainer) {
  require(kind_of(file) == "checkpoint", "{} is not a checkpoint", file.path().string());
  trainer.model().parameters().load(trainer.device(), file);
  for (const StoredTensor& tensor : averages_and_moments(trainer))
    tensor.load(trainer.device(), file);
  try {
    return {std::stoll(file.metadata().at(kStep)), std::stod(file.metadata().at(kSeconds))};
  } catch (const std::logic_error&) {
    fail("{} does not say at which step it was saved", file.path().string());
  }
}

Index stored_micro_batch(const SafetensorsFile& file, const Device& device) {
  Metadata metadata = file.metadata();
  return metadata[kDevice] == devices(device) ? std::atoll(metadata[kMicroBatch].c_str()) : 0;
}

void save_model(const fs::path& path, const Trainer& trainer, const std::string& config) {
  SafetensorsWriter writer;
  std::vector<float> frequencies(kernels::kTimeFrequencies);
  for (int i = 0; i < kernels::kTimeFrequencies; ++i) frequencies[i] = kernels::time_frequency(i);
  writer.add("timestep_embedder.freqs", {kernels::kTimeFrequencies}, frequencies);
  const DitConfig& model = trainer.model().config();
  writer.add("rope_embedder.freqs_hfp", {model.heads, model.head_dim / 2, 2},
             rope_frequencies(model.heads, model.head_dim));
  write_collected(trainer.device(),
                  trainer.model().parameters().stored("", trainer.optimizer().averages()), writer,
                  path, describe("model", config));
}

FlagValues stored_flags(const SafetensorsFile& file) {
  if (kind_of(file).empty()) return {};
  return flags_from_json(Metadata(file.metadata())[kConfig],
                         "the header of " + file.path().string());
}

void load_model(const SafetensorsFile& file, Device& device, const Dit& model) {
  require_no_other_weights(file, model.parameters());
  model.parameters().load(device, file, kind_of(file) == "checkpoint" ? kAverage : "");
}

}  // namespace dither
