#include "tools/sweep/outcome.h"

#include <array>
#include <fstream>
#include <nlohmann/json.hpp>

#include "kernels/core/error.h"

namespace dither {
namespace {

fs::path note_of(const SweepRun& run) { return run.folder.root() / "outcome.json"; }

std::string last_whole_line(const fs::path& path) {
  constexpr std::streamoff kTail = 4096;
  std::ifstream file(path, std::ios::ate);
  file.seekg(std::max<std::streamoff>(file.tellg() - kTail, 0));
  std::string last;
  for (std::string line; std::getline(file, line) && !file.eof();) last = line;
  return last;
}

}  // namespace

const char* word_for(Outcome outcome) {
  constexpr std::array kWords{"waiting", "finished", "diverged",
                              "failed",  "stopped",  "taken by another sweep"};
  return kWords.at(static_cast<std::size_t>(outcome));
}

void record(const SweepRun& run, Outcome outcome) {
  if (!is_final(outcome)) return;
  const nlohmann::json note{
      {"outcome", word_for(outcome)}, {"steps", run.settings.run.steps}, {"fid", run.wants_fid()}};
  write_file(note_of(run), note.dump() + '\n');
}

Outcome recorded_outcome(const SweepRun& run) {
  if (!fs::exists(note_of(run))) return Outcome::waiting;
  FlagValues note = flags_from_json(read_file(note_of(run)), note_of(run));
  if (note["outcome"] == word_for(Outcome::diverged)) return Outcome::diverged;
  if (run.wants_fid() && note["fid"] != "true") return Outcome::waiting;
  return std::atoll(note["steps"].c_str()) >= run.settings.run.steps ? Outcome::finished
                                                                     : Outcome::waiting;
}

Index last_logged_step(const SweepRun& run) {
  const auto line = nlohmann::json::parse(last_whole_line(run.folder.metrics()), nullptr, false);
  return line.is_object() ? line.value("step", Index{0}) : 0;
}

std::string last_words(const SweepRun& run) { return last_whole_line(run.output()); }

}  // namespace dither
