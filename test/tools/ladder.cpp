#include "test/support/rig.h"
#include "test/support/workspace.h"

namespace dither::test {
namespace {

Outcome ladder(const std::string& words) {
  return shell(fmt::format("'{}' ladder {}", (program_folder() / "dither").string(), words));
}

Json rungs(const std::string& words) {
  const Outcome outcome = ladder(words + " --json");
  CAPTURE(outcome.output);
  REQUIRE(outcome.status == 0);
  return Json::parse(outcome.output).at("rungs");
}

// Whether each of these rungs, which count from 1, has less of `key` than the one below it.
bool falls_at(const Json& rows, const char* key, std::initializer_list<int> numbers) {
  return std::ranges::all_of(numbers, [&](int n) { return rows[n - 1][key] < rows[n - 2][key]; });
}

// The guide says so.
TEST_CASE("each rung's idea shows in its counts", "[.manual]") {
  const Json gemm = rungs("gemm --counts"), norm = rungs("norm --counts");
  CHECK(gemm.size() == 11);
  CHECK(falls_at(gemm, "sector_bytes", {2, 3, 9}));
  CHECK(falls_at(gemm, "shared_passes", {3, 4, 6, 7}));
  CHECK(falls_at(gemm, "instructions", {2, 3, 4, 7}));
  CHECK(falls_at(norm, "sector_bytes", {2, 4, 5}));
  CHECK(falls_at(norm, "global_accesses", {3, 4, 5}));
}

TEST_CASE("a ladder is timed on a GPU, and refuses sides that it cannot take", "[bench]") {
  if (!on_cuda()) return;
  const Json timed = rungs("gemm --shape 17x16x80 --repeats 1");
  CHECK(timed.size() >= 6);
  for (const Json& row : timed) CHECK((row["ms"] > 0 && row["verdict"] == "ok"));
  CHECK(ladder("gemm --shape 16x17x16").says("multiples of 16"));
  CHECK(ladder("norm --shape 1x1x8192").says("up to 4096"));
  CHECK(ladder("softmax").says("gemm|norm"));
}

}  // namespace
}  // namespace dither::test
