#include <nlohmann/json.hpp>
#include <random>

#include "engine/planner.h"
#include "test/support/catch.h"
#include "test/support/scratch.h"
#include "tools/training/training_step.h"

namespace dither::test {
namespace {

using Json = nlohmann::json;

constexpr double kGibibyte = 1 << 30;

Json plan(const std::string& words) {
  return Json::parse(dither("plan", "--json --device cuda " + words).output);
}

double sum(const Json& rows, const char* column, const char* key = "", const char* value = "") {
  double total = 0;
  for (const Json& row : rows) total += row.value(key, "") == value ? row[column].get<double>() : 0;
  return total;
}

TEST_CASE("DiT-L's plan has the recipe's products, and its parts add up", "[host]") {
  const Json figures = plan("--muon --kernels portable");
  CHECK(figures["parameters"] == 464'723'968);

  // Each weight takes part in three products, but for the two whose inputs have no gradient.
  const double d = 1024, tokens = 65536, images = 256;
  const double by_token = 3 * (24 * (4 * d * d + 3 * d * 2816) + 128 * d + 768 * d) + 2 * 768 * 128;
  const double by_image = 3 * (24 * 6 * d * d + 3 * d * d) + 2 * 256 * d;
  const double attention = 24 * 2 * tokens * 256 * d;
  const double needed = 2 * (tokens * by_token + images * by_image) + 6 * attention;
  CHECK(figures["model_flops"] == needed);
  CHECK(sum(figures["kinds"], "flops", "phase", "gradients") == needed + 3 * attention);

  for (const char* table : {"launches", "kinds", "sections"}) {
    CHECK(sum(figures[table], "flops") == figures["flops"]);
    CHECK(sum(figures[table], "bytes") == figures["bytes"]);
  }
  CHECK(sum(figures["memory"], "memory_bytes") == figures["memory_bytes"]);
  for (const Json& launch : figures["launches"]) {
    const double floor =
        std::max(launch["flops"].get<double>() / 989.4e9, launch["bytes"].get<double>() / 3350e6);
    REQUIRE(std::abs(launch["floor_ms"].get<double>() / floor - 1) < 1e-12);
  }
}

TEST_CASE("a plan counts the tiles and triangles that are really computed", "[host]") {
  const Json ragged =
      plan("--kernels portable --heads 1 --layers 1 --image-size 49 --patch-size 7 --batch-size 1");
  CHECK(sum(ragged["kinds"], "flops", "name", "attention") == 2 * 2 * 128 * (128 * 64));
  CHECK(sum(ragged["kinds"], "flops", "name", "attention_backward") == 7 * 2 * 128 * (64 * 64));

  const auto newton_schulz = [](const std::string& words) {
    return sum(plan("--kernels portable --muon --batch-size 1 " + words)["sections"], "flops",
               "section", "newton_schulz");
  };
  const auto plain = [](double n, double m) { return 5 * 2 * (2 * n * n * m + n * n * n); };
  CHECK(newton_schulz("--newton-schulz plain") ==
        24 * (4 * plain(1024, 1024) + plain(1024, 5632) + plain(1024, 2816)));
  CHECK(newton_schulz("") < newton_schulz("--newton-schulz plain"));
  CHECK(newton_schulz("--device cpu") < newton_schulz(""));
}

TEST_CASE("on Hopper, DiT-L does the same work in fewer bytes", "[host]") {
  const Json hopper = plan("--muon"), portable = plan("--muon --card a100");
  CHECK(hopper["model_flops"] == portable["model_flops"]);
  CHECK(hopper["bytes"] < 335e9);
  CHECK(hopper["memory_bytes"] < portable["memory_bytes"]);
  CHECK(sum(hopper["kinds"], "flops", "phase", "update") < 4.7e12);
  // Every product of a block is our own, but for the condition's gradient, which sums in fp32.
  const auto by_library = [](const std::string& layers) {
    return std::ranges::count_if(
        plan("--muon --layers " + layers)["launches"],
        [](const Json& launch) { return launch["source"] == "kernels/matmul/cuda.cpp"; });
  };
  CHECK(by_library("2") - by_library("1") == 1);
  CHECK(dither("plan", "--device cuda --card a100 --kernels hopper").says("does not run on"));
}

TEST_CASE("a narrow model's Newton-Schulz is one launch", "[host]") {
  CHECK(sum(plan("--muon --heads 2")["sections"], "count", "section", "newton_schulz") == 1);
}

TEST_CASE("a plan names each weight's optimizer and rate, and files that exist", "[host]") {
  const Json figures = plan(std::string("--muon --layers 1 --device ") + GENERATE("cpu", "cuda"));
  std::map<std::string, Json> weights;
  for (const Json& weight : figures["weights"])
    weights[weight["name"]] = {weight["optimizer"], weight["rate"]};
  CHECK(weights["patch_embed.0.weight"] == Json{"adam", 4e-4});
  CHECK(weights["blocks.0.adaLN_modulation.1.weight"] == Json{"adam", 1e-4});
  CHECK(weights["blocks.0.self_attention.qkv_proj.weight"] == Json{"muon", 4e-3});
  CHECK(weights["blocks.0.feed_forward.ff_in_proj.weight"] == Json{"muon", 4e-3 * std::sqrt(5.5F)});
  for (const Json& launch : figures["launches"]) {
    REQUIRE(fs::is_regular_file(fs::path(DITHER_SOURCE) / launch["source"].get<std::string>()));
  }
}

TEST_CASE("DiT-L fits 80 GB in one pass, and 24 GB in micro-batches", "[host]") {
  const std::string optimizer = GENERATE("", "--muon");
  const Json whole = plan(optimizer);
  CHECK(whole["memory_bytes"] < 76 * kGibibyte);
  CHECK(whole["fitting_micro_batch"] == 256);
  const Json micro_batch = plan("--card rtx4090 " + optimizer)["fitting_micro_batch"];
  CHECK(micro_batch >= 32);
  CHECK(plan(optimizer + " --micro-batch " + micro_batch.dump())["memory_bytes"] <
        22.5 * kGibibyte);
  CHECK(plan("--device cpu --heads 2 --layers 2 " + optimizer)["fitting_micro_batch"] == 16);
  CHECK(plan("--max-memory 8 " + optimizer)["fitting_micro_batch"].is_null());
}

TEST_CASE("a plan shares out images, blocks and the optimizer", "[host]") {
  const Json alone = plan("--kernels portable --muon --gpus 1")["ranks"][0];
  const int gpus = GENERATE(6, 8, 32);
  const Json figures = plan("--kernels portable --muon --gpus " + std::to_string(gpus));
  const Json& ranks = figures["ranks"];
  CHECK(sum(ranks, "images") == 256);
  CHECK(sum(ranks, "blocks") == 24);
  for (const char* column : {"flops", "update_flops", "sharded_memory_bytes"})
    CHECK(sum(ranks, column) == alone[column]);
  for (const Json& rank : ranks) {
    // The weights outside the blocks are a fifth of a block, or so.
    for (const char* column : {"update_floor_ms", "sharded_memory_bytes"}) {
      CHECK(rank[column] < 1.25 * alone[column].get<double>() / std::min(gpus, 24));
    }
    CHECK(rank["network_bytes"] == 6 * (464'723'968.0 + 8 * 1024) + 8);
  }
  const Json& scaling = figures["estimated_scaling"];
  CHECK(scaling.front()["estimated_linear_share"] <= 1);
  CHECK(scaling.front()["estimated_linear_share"] > scaling.back()["estimated_linear_share"]);
}

TEST_CASE("the chosen micro-batch fits, and one part fewer would not", "[host]") {
  std::mt19937 random(GENERATE(range(0, 20)));
  const StepSettings settings{
      .model = {.heads = 1, .layers = 2, .image_size = 64, .patch_size = 16},
      .batch_size = 2 + static_cast<Index>(random() % 200)};
  const TrainingStep step(settings, random() % 2 == 0 ? Backend::cpu : Backend::cuda);
  const Index least = step.bytes_needed(1);
  const Index room =
      least + static_cast<Index>(random() % (step.bytes_needed(settings.batch_size) - least));
  const Index chosen = step.fitting_micro_batch(room).value_or(0);
  REQUIRE(chosen > 0);
  CHECK(plan_memory(step.trace(chosen)).bytes() <= room);
  CHECK(step.bytes_needed(
            ceil_div(settings.batch_size, ceil_div(settings.batch_size, chosen) - 1)) > room);
  CHECK(!step.fitting_micro_batch(least - 1));
}

}  // namespace
}  // namespace dither::test
