#include "tools/run_folder.h"

#include <fmt/chrono.h>
#include <sys/file.h>

#include <cerrno>
#include <ctime>
#include <fstream>

#include "kernels/core/error.h"
#include "tools/cluster/team.h"

namespace dither {
namespace {

constexpr std::size_t kRecentCheckpoints = 2;

// A folder without checkpoints is about to be trained from the start.
void require_nothing_to_lose(const RunFolder& folder) {
  if (folder.newest_checkpoint()) return;
  require(!fs::exists(folder.model()),
          "{} has no checkpoint to go on from, and starting again would overwrite its "
          "model.safetensors; choose another --out",
          folder.root().string());
  if (fs::is_directory(folder.checkpoint(0).parent_path())) return;  // a run that never saved
  for (const fs::path& path : {folder.config(), folder.metrics()}) {
    require(!fs::exists(path),
            "{} is not a run folder, and training would overwrite {}; choose another --out",
            folder.root().string(), path.filename().string());
  }
}

fs::path prepare(const RunFolder& folder) {
  require_nothing_to_lose(folder);
  fs::create_directories(folder.checkpoint(0).parent_path());
  fs::create_directories(folder.samples(0).parent_path());
  return folder.metrics();
}

// The length of the whole lines that log steps up to `last`.
std::uintmax_t logged_bytes(const fs::path& path, Index last) {
  std::ifstream file(path, std::ios::binary);
  std::uintmax_t bytes = 0;
  for (std::string line; std::getline(file, line) && !file.eof(); bytes += line.size() + 1) {
    long step = 0;
    if (std::sscanf(line.c_str(), R"({"step": %ld)", &step) == 1 && step > last) break;
  }
  return bytes;
}

// JSON has no NaN.
std::string json_number(float value) {
  return std::isfinite(value) ? fmt::to_string(value) : "null";
}

}  // namespace

fs::path RunFolder::checkpoint(Index step) const {
  return root_ / "checkpoints" / fmt::format("step-{:08}.safetensors", step);
}

fs::path RunFolder::samples(Index step) const {
  return root_ / "samples" / fmt::format("step-{:08}.png", step);
}

std::map<Index, fs::path> RunFolder::checkpoints() const {
  std::map<Index, fs::path> found;
  if (!fs::is_directory(root_ / "checkpoints")) return found;
  for (const fs::path& path : fs::directory_iterator(root_ / "checkpoints")) {
    long step = 0;
    if (std::sscanf(path.filename().c_str(), "step-%ld", &step) == 1 && path == checkpoint(step)) {
      found[step] = path;
    }
  }
  return found;
}

std::optional<fs::path> RunFolder::newest_checkpoint() const {
  const auto all = checkpoints();
  if (all.empty()) return std::nullopt;
  return all.rbegin()->second;
}

RunWriter::RunWriter(RunFolder folder) : folder_(std::move(folder)) {
  if (!team().first()) return;
  metrics_.emplace(prepare(folder_), "a");
  // Some cluster file systems have no locks at all, which is no reason to refuse.
  const bool taken = flock(metrics_->descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  require(!taken, "another process is training in {}", folder_.root().string());
}

void RunWriter::begin(const std::string& config, Index step) {
  if (!metrics_) return;
  config_ = config;
  write_file(folder_.config(), config);
  fs::resize_file(folder_.metrics(), logged_bytes(folder_.metrics(), step));
  for (const fs::path& path : fs::directory_iterator(folder_.checkpoint(0).parent_path())) {
    if (path.extension() == AtomicFile::kSuffix) fs::remove(path);  // left by a killed save
  }
}

void RunWriter::log(TrainingPosition position, StepResult result) {
  if (!metrics_) return;
  metrics_->write(
      fmt::format(R"({{"step": {}, "loss": {}, "grad_norm": {}, "train_seconds": {:.4f}}})"
                  "\n",
                  position.step, json_number(result.loss), json_number(result.gradient_norm),
                  position.train_seconds));
  metrics_->flush();
}

void RunWriter::save(const Trainer& trainer, TrainingPosition position) {
  if (metrics_) metrics_->sync();  // a checkpoint is never ahead of the log
  save_checkpoint(folder_.checkpoint(position.step), trainer, config_, position);
  if (!metrics_) return;
  auto old = folder_.checkpoints();
  for (; old.size() > kRecentCheckpoints; old.erase(old.begin())) {
    if (old.begin()->first % kMilestone != 0) fs::remove(old.begin()->second);
  }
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
