// The files of past releases open for ever. test/released/ has the headers, config and log that
// each wrote; to keep it small, the tensors' values come from a formula. The log's lines after the
// first are from that release, going on from those values.
#include "test/support/workspace.h"

namespace dither::test {
namespace {

std::string with_values(const std::string& header) {
  std::vector<float> values;
  const Json items = Json::parse(header);
  for (const auto& item : items.items()) {
    if (item.key() == "__metadata__") continue;
    const auto offsets = item.value()["data_offsets"].get<std::array<Index, 2>>();
    values.resize(std::max(std::ssize(values), offsets[1] / 4));
    for (Index i = offsets[0] / 4; i < offsets[1] / 4; ++i) {
      const float value = static_cast<float>(i * i % 10007 - 5003) / 65536;
      values[i] = item.key().starts_with("adam.v.") ? std::abs(value) : value;
    }
  }
  return safetensors_file(header,
                          {reinterpret_cast<const char*>(values.data()), 4 * values.size()});
}

std::vector<Json> lines_of(const std::string& path) {
  std::vector<Json> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) lines.push_back(Json::parse(line));
  return lines;
}

TEST_CASE("the run folder, checkpoint and model of release 0.1.0 open whole", "[host]") {
  const std::string release = DITHER_SOURCE "/test/released/0.1.0/";
  const Workspace here;
  const std::string checkpoint = "old/checkpoints/step-00049998.safetensors";
  write_file(here / checkpoint, with_values(read_file(release + "checkpoint-header.json")));
  write_file(here / "old/model.safetensors", with_values(read_file(release + "model-header.json")));
  for (const std::string name : {"config.json", "metrics.jsonl"})
    fs::copy(release + name, here / "old/" + name);
  std::string pixels;
  for (int i = 0; i < 512; ++i) pixels += static_cast<char>(i * 37 % 251);
  write_file(here / "images-idx3", idx_file({8, 8, 8}, pixels));
  write_file(here / "labels-idx1", idx_file({8}, {0, 1, 0, 1, 0, 1, 0, 1}));
  const auto succeed = [&](const std::string& command, const std::string& words) {
    Outcome outcome = dither(command, words);
    CAPTURE(words, outcome.output);
    REQUIRE(outcome.status == 0);
    return outcome;
  };
  const auto train = [&](const std::string& run, const std::string& more) {
    return succeed("train",
                   fmt::format("--data {} --out {} {}", here / "images-idx3", here / run, more));
  };
  // A later format may hold more.
  const auto check_kept = [&](const std::string& old_file, const std::string& new_file) {
    const SafetensorsFile before(here / old_file), after(here / new_file);
    for (const std::string& name : before.names()) {
      if (!name.ends_with(".weight")) continue;
      CAPTURE(name);
      const Dimensions& shape = before.dimensions(name);
      CHECK((before.read<float>(name, shape) == after.read<float>(name, shape)));
    }
  };

  for (const std::string source : {"old", "old/model.safetensors", checkpoint.c_str()})
    succeed("sample", here / source + " --count 2 --sample-steps 1 --out " + here / "x.png");
  train("again", "--steps 1 --config " + here / "old/config.json");
  train("tuned", "--steps 1 --batch-size 1 --lr 0 --init " + here / "old/model.safetensors");
  check_kept("old/model.safetensors", "tuned/model.safetensors");
  train("branch", "--resume-checkpoint " + here / checkpoint);
  check_kept(checkpoint, "branch/checkpoints/step-00049998.safetensors");

  CHECK(train("old", "--steps 50003").says("the build changes from 0.1.0"));
  const std::vector<Json> expected = lines_of(release + "metrics.jsonl");
  const std::vector<Json> got = lines_of(here / "old/metrics.jsonl");
  REQUIRE(got.size() >= expected.size());
  CHECK(got[0] == expected[0]);
  for (const Json& line : expected) {
    const auto same =
        std::ranges::find(got, line["step"], [](const Json& own) { return own["step"]; });
    REQUIRE(same != got.end());
    for (const char* key : {"loss", "grad_norm"})
      CHECK(std::abs((*same)[key].get<double>() / line[key].get<double>() - 1) < 1e-4);
  }
}

}  // namespace
}  // namespace dither::test
