// What each launch declares, which the plans and rooflines rest on, against what gpusim counts.
// It needs `gpusim --stats FILE`, so it runs only when its tag is named.
#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "kernels/attention/attention.h"
#include "test/support/variants.h"
#include "tools/trials/cases.h"

namespace dither::test {
namespace {

// Rows of several warps, slabs of several rounds, and more tokens than attention's two stages hold.
constexpr DitConfig kWhole{
    .heads = 4, .head_dim = 128, .layers = 1, .image_size = 256, .classes = 1};
constexpr DitConfig kRagged{
    .heads = 1, .head_dim = 64, .layers = 2, .image_size = 144, .patch_size = 16, .classes = 1};
// The most tokens for the short attention.
constexpr DitConfig kShort{
    .heads = 1, .head_dim = 128, .layers = 1, .image_size = 256, .classes = 1};

// The rows that running the launch adds: one for each of its kernels.
nlohmann::json rows_of(const Launch& launch) {
  const char* path = std::getenv("GPUSIM_STATS");
  REQUIRE(path != nullptr);
  const auto read = [&] {
    device().finish();
    return nlohmann::json::parse(std::ifstream(path)).at("launches");
  };
  const auto earlier = std::ssize(read());
  run_launch(device(), launch);
  nlohmann::json rows = read();
  rows.erase(rows.begin(), rows.begin() + earlier);
  return rows;
}

// Every way in which a launch's reads differ from its views, to the byte.
Index known_excess(const Launch& launch) {
  const std::string_view name = launch.name;
  const auto view = [&](int i) { return launch.accesses.at(i).tensor; };
  // The first step has no average to read, and each optimizer skips the other's rates.
  Index averages = 0;
  for (const Access& access : launch.accesses) {
    if (access.tensor.buffer()->purpose == std::string_view("averaged weights"))
      averages += access.tensor.bytes();
  }
  if (name == "adam") return -averages - 4;
  if (averages > 0 && name != "average") return -averages - 8;
  // Without a branch there is no gate, whose partial sums are then left unread.
  if (name == "modulation_gradient" && launch.accesses.size() == 3) return -view(0).bytes() / 3;
  // Only the low half of the step's number is used.
  if (name == "noised_patches") return -4;
  // With one class, one row of the padded table is used.
  if (name == "add_embedding") return view(1).bytes() / view(1).rows - view(1).bytes();
  if (name != "attention_backward") return 0;
  // Its second kernel reads qkv, d_out and the log-sums again, and the first one's deltas.
  const Index statistics =
      view(2).bytes() / view(2).cols * round_up(view(0).rows, kernels::kStreamedTokens);
  return view(0).bytes() + view(3).bytes() + 2 * statistics;
}

// Our own products are slow to interpret at the larger sizes, and show nothing new there.
bool worth_counting(const DitConfig& model, const Variation& variation) {
  if (variation.name == "portable") return family_under_test() != Family::hopper;
  return !variation.name.starts_with("cublaslt") && model.heads < kWhole.heads;
}

TEST_CASE("launches move the bytes and do the FLOPs that they declare", "[.counts]") {
  for (const DitConfig& model : {kRagged, kShort, kWhole}) {
    Variations variations(family_under_test(), std::nullopt);
    for (const Case& one : cases(model, 2)) {
      for (const Variation& variation : variations.of(device(), one.recipe)) {
        if (!worth_counting(model, variation)) continue;
        const Trial trial(device(), one.recipe, variation.kernels);
        for (const Launch& launch : trial.launches()) {
          const nlohmann::json rows = rows_of(launch);
          const auto sum = [&](const char* key) {
            Index total = 0;
            for (const auto& row : rows) total += row.at(key).get<Index>();
            return total;
          };
          INFO(one.name << " at width " << model.width() << ": " << launch.name << " " << rows);
          CHECK(sum("tensor_flops") == launch.flops);
          CHECK(sum("loop_bank_conflicts") == 0);
          CHECK(sum("unique_bytes") == launch.bytes() + known_excess(launch));
        }
      }
    }
  }
}

}  // namespace
}  // namespace dither::test
