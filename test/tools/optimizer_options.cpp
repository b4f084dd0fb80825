// The optimizers' options, through whole runs.
#include "test/support/workspace.h"
#include "tools/runs/run_folder.h"

namespace dither::test {
namespace {

TEST_CASE("a run with every option continues bit for bit, and logs its updates", "[train]") {
  const Workspace space;
  const std::string options =
      "--muon --muon-split-ff --muon-adaln --ns-steps 3 --ns-coefficients 3,-3,1,2,-1.5,0.5 "
      "--nesterov off --muon-momentum 0.8 --beta1 0.8 --weight-decay 0.1 --clip-norm 0.01 "
      "--warmup-steps 2 --lr-decay cosine --lr-decay-end 5 --ema-decay 0.9,0.5 --ema-start 1 "
      "--log-updates ";
  REQUIRE(space.train("whole", options + "--steps 5").status == 0);
  REQUIRE(space.train("parts", options + "--steps 3").status == 0);
  CHECK(space.train("parts", "--steps 5 --ema-decay 0.9").says("their number cannot change"));
  REQUIRE(space.train("parts", "--steps 5").status == 0);
  const std::string last = "/checkpoints/" + RunFolder("").checkpoint(5).filename().string();
  CHECK(space.same_tensors("whole" + last, "parts" + last));
  CHECK(space.log("whole") == space.log("parts"));

  const SafetensorsFile file(space / ("whole" + last));
  const auto values = [&](const std::string& name) {
    return file.read<float>(name, file.dimensions(name));
  };
  CHECK((values("ema.final_layer.linear.weight") != values("ema2.final_layer.linear.weight")));
  CHECK(values("muon.m.blocks.0.adaLN_modulation.1.weight").size() == std::size_t{6} * 64 * 64);
  // The last step's rates are zero.
  const std::vector<Json> log = space.log("whole");
  const char* key = "update_norm.blocks.*.feed_forward.ff_in_proj.weight";
  CHECK(log[3][key] > 0);
  CHECK(log[4][key] == 0);
}

TEST_CASE("a decay ends with the run, and Muon's flags are not ignored in silence", "[train]") {
  const Workspace space;
  const Outcome outcome =
      space.train("run", "--steps 3 --lr-decay linear --log-updates --ns-steps 6");
  CHECK(outcome.says("--ns-steps has no effect without --muon"));
  const std::vector<Json> log = space.log("run");
  CHECK(log.at(1)["update_norm.patch_embed.0.weight"] > 0);
  CHECK(log.at(2)["update_norm.patch_embed.0.weight"] == 0);
  CHECK(space.train("short", "--steps 3 --lr-decay linear --warmup-steps 3")
            .says("would end at step 3"));
}

}  // namespace
}  // namespace dither::test
