#include "tools/runs/run_figures.h"

#include <fmt/ranges.h>

#include <fstream>
#include <numeric>

#include "data/survey.h"
#include "tools/runs/checkpoint.h"

namespace dither {
namespace {

Figures setting_rows(const FlagValues& flags) {
  Figures rows = Figures::array();
  for (const auto& [name, value] : flags)
    rows.push_back({{"flag", printable(name)}, {"value", printable(value)}});
  return rows;
}

Figures checkpoint_rows(const RunFolder& folder) {
  Figures rows = Figures::array();
  for (const auto& item : folder.checkpoints()) {
    const fs::path& path = item.second;
    std::error_code pruned;
    const std::uintmax_t bytes = fs::file_size(path, pruned);
    if (pruned) continue;
    const std::string problem = problem_of([&] { stored_position(SafetensorsFile(path)); });
    rows.push_back({{"step", item.first},
                    {"bytes", bytes},
                    {"header", problem.empty() ? "sound" : printable(problem)}});
  }
  return rows;
}

// The newest value of each figure. The last line may be half written.
Figures newest_figures(const fs::path& metrics) {
  Figures newest{{"step", 0}};
  std::ifstream log(metrics);
  for (std::string line; std::getline(log, line);) {
    const Figures figures = Figures::parse(line, nullptr, /*allow_exceptions=*/false);
    if (!figures.is_object()) continue;
    for (const auto& item : figures.items()) {
      if (item.value().is_number() || item.value().is_null()) newest[item.key()] = item.value();
    }
  }
  return newest;
}

}  // namespace

Figures describe_weights(const SafetensorsFile& file) {
  verify(file);
  Metadata metadata = file.metadata();
  const std::string& kind = metadata[kKindKey];
  Figures figures{{"kind", kind.empty() ? "tensors" : printable(kind)}};
  if (kind == "checkpoint") {
    const TrainingPosition position = stored_position(file);
    figures.update({{"step", position.step}, {"train_seconds", position.train_seconds}});
  }
  Figures tensors = Figures::array();
  Index values = 0;
  for (const std::string& name : file.names()) {
    const Dimensions& shape = file.dimensions(name);
    values += std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies());
    tensors.push_back({{"name", printable(name)},
                       {"type", file.dtype(name)},
                       {"shape", fmt::format("{}", shape)}});
  }
  figures.update({{"values", values},
                  {"bytes", fs::file_size(file.path())},
                  {"tensors", tensors},
                  {"settings", setting_rows(stored_flags(file))}});
  return figures;
}

Figures describe_run(const RunFolder& folder) {
  Figures figures{{"kind", "run"}};
  figures.update(newest_figures(folder.metrics()));
  figures.update(
      {{"has_model", fs::exists(folder.model())},
       {"settings", setting_rows(flags_from_json(read_file(folder.config()), folder.config()))},
       {"checkpoints", checkpoint_rows(folder)}});
  return figures;
}

}  // namespace dither
