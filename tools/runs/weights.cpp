#include "tools/runs/weights.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "tools/cluster/team.h"
#include "tools/runs/run_folder.h"
#include "tools/settings/optimizer_settings.h"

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

// Label dropout adds a last row, which only one of the two tables may have.
void load_class_table(const SafetensorsFile& file, Device& device, const Dit& model, Index rows) {
  const Parameters& parameters = model.parameters();
  for (const StoredTensor& table : parameters.stored("", parameters.masters())) {
    if (table.name != kClassTable || !table.tensor) continue;
    const std::vector<float> learnt =
        file.read<float>(average_prefix(file, 0).value_or("") + table.name, {rows, table.cols});
    std::vector<float> values = table.download(device);
    std::copy_n(learnt.begin(), std::min(learnt.size(), values.size()), values.begin());
    table.upload(device, values);
  }
}

}  // namespace

// torch.save writes a zip archive.
void require_converted(const fs::path& path) {
  require(!is_zip(path),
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

Flag ema_flag(std::string& value) {
  return text_flag("ema", value, "DECAY|off",
                   "Which average, by default the first; or off, for the raw weights");
}

std::string average_name(double decay) { return fmt::format("ema {}", decay); }

WeightChoice choose_weights(const SafetensorsFile& file, const std::string& ema) {
  const std::string source = file.path().string();
  const FlagValues stored = stored_flags(file);
  if (stored.empty()) {
    require(ema.empty(), "{} holds one set of weights, so leave --ema out", source);
    return {"", "as stored"};
  }
  OptimizerConfig optimizer;
  apply_flags(optimizer_flags(optimizer), stored);
  const std::vector<double>& decays = optimizer.ema_decays;
  std::optional<std::string> prefix = is_checkpoint(file) ? std::optional("") : std::nullopt;
  double decay = decays.front();
  if (ema != "off") {
    if (!ema.empty()) decay = parse_within("ema", ema, kFromZero);
    const auto found = std::ranges::find(decays, decay);
    require(found != decays.end(), "--ema takes off, or a decay that the run had: {}",
            fmt::join(decays, ", "));
    prefix = average_prefix(file, found - decays.begin());
  }
  if (!prefix) fail("{} holds only the first average; --ema {} needs a checkpoint", source, ema);
  return {*prefix, ema == "off" ? "raw" : average_name(decay)};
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
    return given.contains(flag.name) &&
           (flag.name == "image-size" || flag.name == "classes" || flag.name == "label-dropout");
  });
  adopt_model(file, given, flags);
}

void load_model_to_tune(const SafetensorsFile& file, Device& device, const Dit& model) {
  DitConfig trained;
  adopt_model(file, {}, model_flags(trained));
  const bool fits = trained.classes == model.config().classes;
  if (fits) load_class_table(file, device, model, trained.labels());
  load_model(file, device, model, {}, kClassTable);
  announce("starting from the weights of {}{}", file.path().string(),
           fits ? "" : fmt::format(", but for its table of {} classes", trained.classes));
}

}  // namespace dither
