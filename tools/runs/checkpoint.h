// The two safetensors files that a run stores. docs/runs.md has their formats. They are the same
// for any number of ranks: all take part in saving, rank 0 writes, and each loads its own shard.
#pragma once

#include "tools/training/trainer.h"

namespace dither {

struct TrainingPosition {
  Index step = 0;  // updates done
  double train_seconds = 0;
};

// Weights, averages and optimizer state.
std::vector<StoredTensor> checkpoint_tensors(const Trainer& trainer);
// `config` is the run's flags, as JSON.
Metadata checkpoint_metadata(const std::string& config, TrainingPosition position);
// Asks for the values of each tensor in turn, and adds a checksum. If some are not finite, it
// leaves no file, and returns the first such tensor's name.
std::string write_checkpoint(const fs::path& path, const std::vector<StoredTensor>& tensors,
                             const std::function<std::vector<float>(std::size_t)>& values_of,
                             Metadata metadata);

// Throws Damage unless it is a checkpoint.
TrainingPosition stored_position(const SafetensorsFile& file);
void load_checkpoint(const SafetensorsFile& file, const Trainer& trainer);

// The averaged weights alone, with the two derived buffers that the PyTorch model expects.
void save_model(const fs::path& path, const Trainer& trainer, const std::string& config);

// These take either kind of file, or bare weights from elsewhere, which have no flags.
FlagValues stored_flags(const SafetensorsFile& file);
// Reads all of it. Throws Damage if a value is not finite, or if it has a checksum that is wrong.
void verify(const SafetensorsFile& file);
bool is_checkpoint(const SafetensorsFile& file);
// What the names of an average's tensors start with in this file. Nothing, if it does not hold it.
std::optional<std::string> average_prefix(const SafetensorsFile& file, std::size_t number);
// Of the tensors with that prefix, or else of the first average. The weight named `except` keeps
// its values.
void load_model(const SafetensorsFile& file, Device& device, const Dit& model,
                const std::optional<std::string>& chosen_prefix = {},
                const std::string& except = "");

}  // namespace dither
