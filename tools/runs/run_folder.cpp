#include "tools/runs/run_folder.h"

#include <fmt/chrono.h>

#include <ctime>

#include "tools/cluster/team.h"
#include "tools/runs/checkpoint.h"

namespace dither {

fs::path RunFolder::checkpoint(Index step) const {
  return checkpoint_folder() / fmt::format("step-{:08}.safetensors", step);
}

fs::path RunFolder::samples(Index step) const {
  return root_ / "samples" / fmt::format("step-{:08}.png", step);
}

std::map<Index, fs::path> RunFolder::checkpoints() const {
  std::map<Index, fs::path> found;
  if (!fs::is_directory(checkpoint_folder())) return found;
  for (const fs::path& path : fs::directory_iterator(checkpoint_folder())) {
    long step = 0;
    if (std::sscanf(path.filename().c_str(), "step-%ld", &step) == 1 && path == checkpoint(step)) {
      found[step] = path;
    }
  }
  return found;
}

std::optional<SafetensorsFile> RunFolder::newest_whole_checkpoint() const {
  for (auto left = checkpoints(); !left.empty(); left.erase(std::prev(left.end()))) {
    const auto& [step, path] = *left.rbegin();
    try {
      SafetensorsFile file(path);
      verify(file);
      const Index held = stored_position(file).step;
      require_intact(held == step, "{} holds step {}", path.string(), held);
      return file;
    } catch (const Damage& damage) {
      announce("WARNING: passing over a damaged checkpoint: {}", damage.what());
    }
  }
  return std::nullopt;
}

fs::path fresh_run_folder() {
  const std::time_t now = std::time(nullptr);
  const std::string stem = fmt::format("runs/{:%Y%m%d-%H%M%S}", *std::localtime(&now));
  fs::create_directories("runs");
  std::string name = stem;
  for (int n = 2; !fs::create_directory(name); ++n) name = fmt::format("{}-{}", stem, n);
  return name;
}

}  // namespace dither
