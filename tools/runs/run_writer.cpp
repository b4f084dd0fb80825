#include "tools/runs/run_writer.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <thread>

#include "tools/cluster/team.h"
#include "tools/runs/run_settings.h"

namespace dither {
namespace {

// A folder without checkpoints is about to be trained from the start.
void require_nothing_to_lose(const RunFolder& folder) {
  if (!folder.checkpoints().empty()) return;
  require(!fs::exists(folder.model()),
          "{} has no checkpoint to go on from, and starting again would overwrite its "
          "model.safetensors; choose another --out",
          folder.root().string());
  // A run that never saved has made these two first.
  if (fs::is_directory(folder.checkpoint_folder()) && fs::exists(folder.metrics())) return;
  for (const fs::path& path : {folder.config(), folder.metrics()}) {
    require(!fs::exists(path),
            "{} is not a run folder, and training would overwrite {}; choose another --out",
            folder.root().string(), path.filename().string());
  }
}

// A process that was just killed keeps its lock until the system has cleared it away.
File::Lock take_lock(const File& file) {
  for (int tries = 20;; --tries) {
    const File::Lock lock = file.try_lock();
    if (lock != File::Lock::busy || tries == 0) return lock;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

// 0 if it has none.
Index step_of(const std::string& line) {
  long step = 0;
  std::sscanf(line.c_str(), R"({"step": %ld)", &step);
  return step;
}

Index first_logged_step(const RunFolder& folder) {
  std::ifstream file(folder.metrics());
  std::string line;
  std::getline(file, line);
  return step_of(line);
}

// The length of the whole lines that log steps up to `last`. After a power cut, zeros can stand
// where later ones were.
Index logged_bytes(const fs::path& path, Index last) {
  std::ifstream file(path, std::ios::binary);
  Index bytes = 0;
  for (std::string line; std::getline(file, line) && !file.eof(); bytes += std::ssize(line) + 1) {
    if (step_of(line) > last || line.find('\0') != std::string::npos) break;
  }
  return bytes;
}

bool has_key(const std::string& line, const std::string& key) {
  return line.find('"' + key + "\":") != std::string::npos;
}

// JSON has no NaN.
std::string json_number(float value) {
  return std::isfinite(value) ? fmt::to_string(value) : "null";
}

}  // namespace

RunWriter::RunWriter(const fs::path& root) : folder_(root) {
  if (!team().first() || root.empty()) return;
  require(!fs::exists(root) || fs::is_directory(root), "--out {} is not a folder", root.string());
  require_nothing_to_lose(folder_);
  if (fs::exists(folder_.metrics()) || !folder_.checkpoints().empty()) lock();
}

void RunWriter::lock() {
  fs::create_directories(folder_.checkpoint_folder());
  const File::Lock lock = take_lock(metrics_.emplace(folder_.metrics(), "a"));
  require(lock != File::Lock::busy, "another process is training in {}", folder_.root().string());
  if (lock == File::Lock::unsupported) {
    announce("WARNING: {} cannot be locked ({}), so nothing keeps a second run out of it",
             folder_.root().string(), std::strerror(errno));
  }
  for (const fs::path& path : fs::directory_iterator(folder_.checkpoint_folder())) {
    if (path.extension() == AtomicFile::kSuffix) fs::remove(path);  // left by a killed save
  }
}

void RunWriter::begin(const std::string& config, Index step) {
  if (!team().first()) return;
  if (folder_.root().empty()) folder_ = RunFolder(fresh_run_folder());
  if (!metrics_) {
    lock();
    require(!fs::exists(folder_.config()), "another process has trained in {} meanwhile",
            folder_.root().string());
  }
  const auto checkpoints = folder_.checkpoints();
  const Index first = first_logged_step(folder_);
  require(
      first <= step + 1 || !checkpoints.empty(),
      "{} branched off at step {} and has no checkpoint of its own; give --resume-checkpoint again",
      folder_.root().string(), first - 1);

  // Those after `step` were passed over. They would count as the newest, but may be worth a look.
  for (auto newer = checkpoints.upper_bound(step); newer != checkpoints.end(); ++newer) {
    fs::rename(newer->second, newer->second.string() + ".damaged");
  }
  // With the same settings, the same lines come again.
  cut_log(step, fs::exists(folder_.config()) && read_file(folder_.config()) != config);
  read_log();
  write_file(folder_.config(), config);
  fs::create_directories(folder_.samples(0).parent_path());
}

void RunWriter::cut_log(Index step, bool keep_a_copy) const {
  const Index kept = logged_bytes(folder_.metrics(), step);
  if (keep_a_copy && kept < logged_bytes(folder_.metrics(), kMaxSteps)) {
    std::string rest(logged_bytes(folder_.metrics(), kMaxSteps) - kept, ' ');
    File(folder_.metrics(), "rb").read_at(kept, rest.data(), rest.size());
    File copy(folder_.discarded_metrics(), "a");
    copy.write(rest);
    copy.sync();
    announce("the log after step {} moves to {}", step, copy.path().string());
  }
  fs::resize_file(folder_.metrics(), kept);
}

void RunWriter::read_log() {
  std::ifstream file(folder_.metrics(), std::ios::binary);
  for (std::string line; std::getline(file, line); last_line_ = line) {
    if (has_key(line, "fid")) steps_with_fid_.insert(step_of(line));
  }
}

void RunWriter::log(TrainingPosition position, const LogFigures& figures) {
  if (!metrics_) return;
  std::string line = fmt::format(R"({{"step": {})", position.step);
  for (const auto& [name, value] : figures)
    line += fmt::format(R"(, "{}": {})", name, json_number(value));
  append(line + fmt::format(R"(, "train_seconds": {:.4f}}})", position.train_seconds));
}

void RunWriter::append(std::string line) {
  metrics_->write(line + '\n');
  metrics_->flush();
  last_line_ = std::move(line);
}

// A step keeps its one line. That grows in a single write, so a kill leaves it whole.
void RunWriter::add_to_log(TrainingPosition position, const Figures& figures) {
  if (!metrics_) return;
  // A branch has no line for the step at which it starts.
  if (step_of(last_line_) != position.step || !last_line_.ends_with('}')) log(position, {});
  std::string more;
  for (const auto& item : figures.items()) {
    if (has_key(last_line_, item.key())) continue;
    more += fmt::format(R"(, "{}": {})", item.key(), item.value().dump());
  }
  const std::string ending = "}\n";
  const auto size = static_cast<off_t>(fs::file_size(folder_.metrics()));
  const File log(folder_.metrics(), "r+");
  const auto end_with = [&](const std::string& text) {
    return pwrite(log.descriptor(), text.data(), text.size(), size - std::ssize(ending)) ==
           std::ssize(text);
  };
  if (!end_with(more + ending)) {
    fs::resize_file(folder_.metrics(), size);
    end_with(ending);
    fail("cannot write {}; its disk may be full", folder_.metrics().string());
  }
  sync_log();
  last_line_.insert(last_line_.size() - 1, more);
  if (figures.contains("fid")) steps_with_fid_.insert(position.step);
}

bool RunWriter::has_logged(Index step, const std::string& key) const {
  return step_of(last_line_) == step && has_key(last_line_, key);
}

void RunWriter::sync_log() {
  if (metrics_) metrics_->sync();
}

void RunWriter::prune() const {
  for (auto old = folder_.checkpoints(); std::ssize(old) > kRecentCheckpoints;
       old.erase(old.begin())) {
    const auto& [step, path] = *old.begin();
    if (!RunSettings::is_milestone(step) && !steps_with_fid_.contains(step)) fs::remove(path);
  }
}

}  // namespace dither
