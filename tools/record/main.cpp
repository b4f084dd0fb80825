// dither_record BASE STAGE OUTCOME SECONDS BUILD [FIGURES.json]
//
// Puts one stage of the GPU report into BASE.json, beside the stages that are there, and writes all
// of them to BASE.md as tables.
#include <fmt/chrono.h>

#include "engine/files.h"
#include "kernels/core/error.h"
#include "tools/output/figures.h"

namespace dither {
namespace {

std::string page(const std::string& title, const Figures& stages) {
  std::string text = fmt::format(
      "# {}\n\nWritten by `tools/gpu-report.sh`. [Benchmarks](../benchmarks.md) has the method.\n",
      title);
  for (const auto& stage : stages.items()) {
    text += fmt::format("\n## {}\n\n```\n{}```\n", stage.key(), to_text(stage.value()));
  }
  return text;
}

void record(const std::vector<std::string>& words) {
  require(words.size() == 5 || words.size() == 6,
          "usage: dither_record BASE STAGE OUTCOME SECONDS BUILD [FIGURES.json]");
  const fs::path json = words[0] + ".json";
  Figures stages = fs::exists(json) ? Figures::parse(read_file(json)) : Figures::object();
  Figures stage{{"outcome", words[2]},
                {"seconds", std::stoi(words[3])},
                {"build", words[4]},
                {"date", fmt::format("{:%F}", fmt::gmtime(std::time(nullptr)))}};
  if (words.size() == 6) stage.update(Figures::parse(read_file(words[5])));

  // A failure does not cost the figures of an earlier success.
  const std::string& name = words[1];
  const std::string retry = name + ", tried again";
  const bool keep =
      stage["outcome"] != "ok" && stages.contains(name) && stages[name]["outcome"] == "ok";
  stages.erase(retry);
  stages[keep ? retry : name] = stage;
  write_file(json, stages.dump(1) + '\n');
  write_file(words[0] + ".md", page(json.stem(), stages));
}

}  // namespace
}  // namespace dither

int main(int count, char** words) {
  try {
    dither::record({words + 1, words + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "dither_record: %s\n", error.what());
    return 1;
  }
}
