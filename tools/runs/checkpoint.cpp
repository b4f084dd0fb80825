#include "tools/runs/checkpoint.h"

#include <fmt/format.h>

#include <set>

#include "engine/finite.h"
#include "kernels/core/error.h"
#include "kernels/timestep/math.h"
#include "models/rope.h"
#include "tools/cli/checksum.h"
#include "tools/cluster/collect.h"

namespace dither {
namespace {

constexpr const char* kConfig = "dither.config";
constexpr const char* kStep = "dither.step";
constexpr const char* kSeconds = "dither.train_seconds";
constexpr const char* kChecksum = "dither.checksum";
constexpr const char* kCurrentVersion = "1";
constexpr const char* kAverage = "ema.";

Metadata describe(const char* kind, const std::string& config) {
  // Python's loaders ask for "format".
  return {{"format", "pt"}, {kKindKey, kind}, {kVersionKey, kCurrentVersion}, {kConfig, config}};
}

// Empty for a file from elsewhere.
std::string kind_of(const SafetensorsFile& file) {
  require_version(file, kCurrentVersion);
  return Metadata(file.metadata())[kKindKey];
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

std::vector<StoredTensor> checkpoint_tensors(const Trainer& trainer) {
  const Parameters& parameters = trainer.model().parameters();
  std::vector<StoredTensor> tensors = parameters.stored("", parameters.masters());
  for (const StoredTensor& tensor : averages_and_moments(trainer)) tensors.push_back(tensor);
  return tensors;
}

Metadata checkpoint_metadata(const std::string& config, TrainingPosition position) {
  Metadata metadata = describe("checkpoint", config);
  metadata[kStep] = fmt::to_string(position.step);
  metadata[kSeconds] = fmt::to_string(position.train_seconds);
  return metadata;
}

std::string write_checkpoint(const fs::path& path, const std::vector<StoredTensor>& tensors,
                             const std::function<std::vector<float>(std::size_t)>& values_of,
                             Metadata metadata) {
  Checksum checksum(metadata);
  metadata[kChecksum] = checksum.text();
  std::string not_finite;
  SafetensorsWriter writer;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const Dimensions dimensions{tensors[i].rows, tensors[i].cols};
    writer.add(tensors[i].name, dimensions, [&, i, dimensions] {
      std::vector<float> values = values_of(i);
      checksum.add(tensors[i].name, dimensions, values);
      if (not_finite.empty() && !all_finite(values)) not_finite = tensors[i].name;
      return values;
    });
  }
  AtomicFile file(path);
  writer.write(file, metadata, [&](Metadata& settled) { settled[kChecksum] = checksum.text(); });
  if (not_finite.empty()) file.commit();
  return not_finite;
}

void verify(const SafetensorsFile& file) {
  const bool ours = !kind_of(file).empty();
  const std::string source = file.path().string();
  Metadata metadata = file.metadata();
  const auto expected = metadata.extract(kChecksum);
  Checksum checksum(metadata);
  for (const std::string& name : file.names()) {
    if (file.dtype(name) != "F32") {
      require_intact(!ours, "{}: {} should be F32, but is {}", source, name, file.dtype(name));
      continue;
    }
    const std::vector<float> values = file.read<float>(name, file.dimensions(name));
    require_intact(all_finite(values), "{} is damaged: {} is not finite", source, name);
    checksum.add(name, file.dimensions(name), values);
  }
  require_intact(!expected || expected.mapped() == checksum.text(),
                 "{} is damaged: its checksum does not match", source);
}

TrainingPosition stored_position(const SafetensorsFile& file) {
  require_intact(is_checkpoint(file), "{} is not a checkpoint", file.path().string());
  try {
    const TrainingPosition position{std::stoll(file.metadata().at(kStep)),
                                    std::stod(file.metadata().at(kSeconds))};
    if (position.step >= 0 && std::isfinite(position.train_seconds)) return position;
  } catch (const std::logic_error&) {
  }
  throw Damage(fmt::format("{} does not say at which step it was saved", file.path().string()));
}

void load_checkpoint(const SafetensorsFile& file, const Trainer& trainer) {
  trainer.model().parameters().load(trainer.device(), file);
  for (const StoredTensor& tensor : averages_and_moments(trainer))
    tensor.load(trainer.device(), file);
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

bool is_checkpoint(const SafetensorsFile& file) { return kind_of(file) == "checkpoint"; }

std::optional<std::string> average_prefix(const SafetensorsFile& file, std::size_t number) {
  if (number == 0) return is_checkpoint(file) ? kAverage : "";
  if (!is_checkpoint(file)) return std::nullopt;
  return fmt::format("ema{}.", number + 1);
}

void load_model(const SafetensorsFile& file, Device& device, const Dit& model,
                const std::optional<std::string>& chosen_prefix, const std::string& except) {
  const Parameters& parameters = model.parameters();
  require_no_other_weights(file, parameters);
  const std::string prefix = chosen_prefix.value_or(average_prefix(file, 0).value_or(""));
  for (const StoredTensor& tensor : parameters.stored(prefix, parameters.masters())) {
    if (tensor.name != prefix + except) tensor.load(device, file);
  }
  parameters.assign(device, {});  // makes the bf16 copies
}

}  // namespace dither
