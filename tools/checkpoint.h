// The two safetensors files that a run stores. docs/runs.md has their formats. They are the same
// for any number of ranks: all take part in saving, rank 0 writes, and each loads its own shard.
#pragma once

#include "tools/trainer.h"

namespace dither {

struct TrainingPosition {
  Index step = 0;  // updates done
  double train_seconds = 0;
};

// Weights, averages and optimizer state. `config` is the run's flags, as JSON.
void save_checkpoint(const fs::path& path, const Trainer& trainer, const std::string& config,
                     TrainingPosition position);
TrainingPosition load_checkpoint(const SafetensorsFile& file, const Trainer& trainer);
// The micro-batch that it was trained in, if that was on as many devices of this name; otherwise 0.
Index stored_micro_batch(const SafetensorsFile& file, const Device& device);

// The averaged weights alone, with the two derived buffers that the PyTorch model expects.
void save_model(const fs::path& path, const Trainer& trainer, const std::string& config);

// These take either kind of file, or bare weights from elsewhere, which have no flags.
FlagValues stored_flags(const SafetensorsFile& file);
void load_model(const SafetensorsFile& file, Device& device, const Dit& model);

}  // namespace dither
