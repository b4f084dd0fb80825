#include "tools/weights.h"

#include <fmt/format.h>

#include <fstream>

#include "tools/cluster/team.h"
#include "tools/run_folder.h"

namespace dither {
namespace {

constexpr const char* kClassTable = "class_embedder.weight";

// Shapes tell neither the image size nor the norm.
FlagValues flags_from_shapes(const SafetensorsFile& file) {
  FlagValues values;
  const auto note = [&](const char* flag, const char* name, std::size_t axis, auto from_size) {
    if (!file.contains(name) || axis >= file.dimensions(name).size()) return;
    values[flag] = fmt::to_string(from_size(static_cast<double>(file.dimensions(name)[axis])));
  };
  note("heads", "rope_embedder.freqs_hfp", 0, std::identity());
  note("head-dim", "rope_embedder.freqs_hfp", 1, [](double pairs) { return 2 * pairs; });
  note("patch-size", "patch_embed.0.weight", 1, [](double size) { return std::sqrt(size / 3); });
  note("classes", kClassTable, 0, std::identity());
  for (Index n = 0; file.contains(fmt::format("blocks.{}.adaLN_modulation.1.weight", n)); ++n) {
    values["layers"] = fmt::to_string(n + 1);
  }
  return values;
}

}  // namespace

// torch.save writes a zip archive.
void require_converted(const fs::path& path) {
  std::string start(4, '\0');
  if (fs::is_regular_file(path)) std::ifstream(path).read(start.data(), 4);
  require(start != "PK\3\4",
          "{} is a PyTorch file; tools/from_pytorch.py converts it, for sample and --init",
          path.string());
}

SafetensorsFile open_weights(const fs::path& source) {
  fs::path path = source;
  if (fs::is_directory(source)) {
    // A run's newest checkpoint is never behind its model.safetensors, and is ahead while it goes
    // on.
    const RunFolder folder(source);
    if (auto checkpoint = folder.newest_whole_checkpoint()) return std::move(*checkpoint);
    path = folder.model();
    require(fs::exists(path), "{} holds no checkpoint and no model.safetensors", source.string());
  }
  require_converted(path);
  SafetensorsFile file(path);
  verify(file);
  return file;
}

void adopt_model(const SafetensorsFile& file, const FlagValues& given, const Flags& flags) {
  FlagValues known = stored_flags(file);
  known.merge(flags_from_shapes(file));
  for (const Flag& flag : flags) {
    const std::string asked = flag.get();
    try {
      apply_flags({flag}, known);
    } catch (const Error& error) {
      fail("{} holds a model that cannot be built: {}", file.path().string(), error.what());
    }
    require(!given.contains(flag.name) || flag.get() == asked,
            "{} was trained with --{} {}, not {}", file.path().string(), flag.name, flag.get(),
            asked);
  }
}

void adopt_model_to_tune(const SafetensorsFile& file, const FlagValues& given, DitConfig& model) {
  Flags flags = model_flags(model);
  std::erase_if(flags, [&](const Flag& flag) {
    return given.contains(flag.name) && (flag.name == "image-size" || flag.name == "classes");
  });
  adopt_model(file, given, flags);
}

void load_model_to_tune(const SafetensorsFile& file, Device& device, const Dit& model) {
  const Dimensions& table = file.dimensions(kClassTable);
  const bool fits = table.empty() || table[0] == model.config().classes;
  load_model(file, device, model, fits ? "" : kClassTable);
  announce("starting from the weights of {}{}", file.path().string(),
           fits ? "" : fmt::format(", but for its table of {} classes", table[0]));
}

}  // namespace dither
