// Trained weights from wherever a user has them: a run folder, a checkpoint, or a file of weights.
#pragma once

#include "tools/runs/checkpoint.h"

namespace dither {

// Refuses a file that PyTorch saved, and says what to do with it.
void require_converted(const fs::path& path);

// The file has been verified.
SafetensorsFile open_weights(const fs::path& source);

// Which of a file's sets of weights to use.
struct WeightChoice {
  std::string prefix;  // of its tensors
  std::string name;    // such as "raw" or "ema 0.9999"
};
Flag ema_flag(std::string& value);
// `ema` is that flag's value.
WeightChoice choose_weights(const SafetensorsFile& file, const std::string& ema);
std::string average_name(double decay);

// Sets `flags`, which are a model's, to what the file says or its shapes show. One that was `given`
// must agree.
void adopt_model(const SafetensorsFile& file, const FlagValues& given, const Flags& flags);

// The same for fine-tuning, where `given` may have another image size, classes or label dropout.
void adopt_model_to_tune(const SafetensorsFile& file, const FlagValues& given, DitConfig& model);
// Into a model that has been initialised. It keeps its own class table if the file's does not fit.
void load_model_to_tune(const SafetensorsFile& file, Device& device, const Dit& model);

}  // namespace dither
