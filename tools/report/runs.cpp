#include "tools/report/runs.h"

#include <algorithm>
#include <set>

#include "kernels/core/error.h"
#include "tools/runs/run_folder.h"
#include "tools/runs/run_identity.h"

namespace dither::report {
namespace {

// Enough for a folder of sweeps, and too few to wander through a data set.
constexpr int kDeepest = 2;

std::set<fs::path> entries_of(const fs::path& folder) {
  if (!fs::is_directory(folder)) return {};
  return {fs::directory_iterator(folder), fs::directory_iterator()};
}

std::vector<fs::path> run_folders(const fs::path& path, int depth = 0) {
  std::vector<fs::path> found;
  if (RunFolder(path).has_logged_steps()) found.push_back(path);
  if (depth == kDeepest) return found;
  for (const fs::path& entry : entries_of(path))
    std::ranges::copy(run_folders(entry, depth + 1), std::back_inserter(found));
  return found;
}

std::string device_of(const RunFolder& folder) {
  const auto checkpoints = folder.checkpoints();
  if (checkpoints.empty()) return "";
  try {
    Metadata metadata = SafetensorsFile(checkpoints.rbegin()->second).metadata();
    return metadata["dither.device"];
  } catch (const Error&) {
    return "";  // a damaged checkpoint does the curves no harm
  }
}

void read(Run& run) {
  const RunFolder folder(run.folder);
  const FlagValues stored = flags_from_json(read_file(folder.config()), folder.config());
  try {
    run.flags = spelt_out(stored);
  } catch (const Error& error) {
    fail("{}: {}", folder.config().string(), error.what());
  }
  static_cast<Log&>(run) = read_log(folder.metrics());
  run.device = device_of(folder);
  for (const fs::path& path : entries_of(folder.samples(0).parent_path())) {
    if (path.extension() == ".png" && path.filename().string().starts_with("step-"))
      run.samples = path;
  }
}

}  // namespace

std::vector<Run> read_runs(const std::vector<std::string>& paths) {
  std::vector<Run> runs;
  std::set<fs::path> seen;
  for (const std::string& path : paths) {
    require(fs::exists(path), "{} does not exist", path);
    // A pattern such as runs/small/* also matches an earlier report, and runs that have not begun.
    for (const fs::path& folder : run_folders(path)) {
      if (seen.insert(fs::canonical(folder)).second) runs.emplace_back().folder = folder;
    }
  }
  require(!runs.empty(), "no run has logged a step in {}; name the folders that hold metrics.jsonl",
          paths.size() == 1 ? paths.front() : "any of these");

  std::vector<std::string> problems(runs.size());
#pragma omp parallel for schedule(dynamic)
  for (std::size_t i = 0; i < runs.size(); ++i) {
    try {
      read(runs[i]);
    } catch (const std::exception& error) {
      problems[i] = error.what();
    }
  }
  for (const std::string& problem : problems) require(problem.empty(), "{}", problem);
  return runs;
}

}  // namespace dither::report
