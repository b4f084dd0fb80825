// A folder with a tiny data set, to train in.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "test/support/catch.h"
#include "test/support/scratch.h"

namespace dither::test {

using Json = nlohmann::json;

struct Workspace : Scratch {
  Workspace() {
    for (int i = 0; i < 10; ++i)
      write_png(*this / fmt::format("data/{}/{}.png", i % 2, i), pattern(20, 15, i));
  }

  // For a model so small that a step takes a few milliseconds.
  std::string words(const std::string& run, const std::string& more) const {
    return fmt::format(
        "--data {} --out {} --heads 1 --head-dim 64 --layers 1 --image-size 12 --patch-size 4 "
        "--batch-size 4 --sample-steps 2 {}",
        *this / "data", *this / run, more);
  }
  Outcome train(const std::string& run, const std::string& more) const {
    Outcome outcome = dither("train", words(run, more));
    UNSCOPED_INFO(outcome.output);
    return outcome;
  }

  // A line of shell that waits for this step of "run".
  std::string until_logged(int step) const {
    return fmt::format(
        "for i in $(seq 3000); do grep -qs '\"step\": {},' {} && break; sleep 0.01; done", step,
        *this / "run/metrics.jsonl");
  }

  // Without the times.
  std::vector<Json> log(const std::string& run) const {
    std::vector<Json> lines;
    std::ifstream file(*this / (run + "/metrics.jsonl"));
    for (std::string line; std::getline(file, line);) {
      lines.push_back(Json::parse(line));
      CHECK(lines.back().erase("train_seconds") == 1);
      CHECK(lines.back().erase("data_wait_seconds") == 1);
      CHECK(lines.back()["step"] == lines.size());
    }
    return lines;
  }

  bool same_tensors(const std::string& one, const std::string& other) const {
    const SafetensorsFile a(*this / one);
    const SafetensorsFile b(*this / other);
    const std::vector<std::string> names = a.names();
    return names == b.names() &&
           std::all_of(names.begin(), names.end(), [&](const std::string& name) {
             return a.read<float>(name, a.dimensions(name)) ==
                    b.read<float>(name, a.dimensions(name));
           });
  }
};

}  // namespace dither::test
