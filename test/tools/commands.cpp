// The program, as a user runs it.
#include <csignal>
#include <regex>

#include "test/support/workspace.h"

namespace dither::test {
namespace {

TEST_CASE("train learns, and leaves a whole run folder that sample can use", "[train]") {
  const Workspace here;
  const Outcome outcome = here.train("run", "--steps 40 --muon --lr 2e-3 --checkpoint-every 10");
  REQUIRE(outcome.status == 0);
  CHECK(outcome.says("data: 10 images in 2 classes"));
  CHECK(outcome.says("step 40/40  loss"));
  CHECK(std::regex_search(outcome.output, std::regex("ff_in_proj.weight +Muon at 0.0113\n")));
  CHECK(std::regex_search(outcome.output, std::regex("out_proj.weight +Adam at 0.008\n")));
  CHECK(outcome.output.find_first_of("\r\x1b") == std::string::npos);

  const std::vector<Json> log = here.log("run");
  REQUIRE(log.size() == 40);
  const auto ten_losses = [&](int first) {
    double sum = 0;
    for (int i = first; i < first + 10; ++i) sum += log[i]["loss"].get<double>();
    return sum;
  };
  CHECK(ten_losses(30) < 0.8 * ten_losses(0));
  CHECK(log.back()["grad_norm"] > 0);
  CHECK(std::distance(fs::directory_iterator(here / "run/checkpoints"), {}) == 2);

  const SafetensorsFile model(here / "run/model.safetensors");
  const SafetensorsFile checkpoint(here / "run/checkpoints/step-00000040.safetensors");
  CHECK(model.names().size() == 7 + 5 + 2);
  CHECK(model.dimensions("rope_embedder.freqs_hfp") == Dimensions{1, 32, 2});
  CHECK(model.read<float>("timestep_embedder.freqs", {128})[0] == 1);
  // The average has not started, so it is the trained weights.
  CHECK((model.read<float>("class_embedder.weight", {2, 64}) ==
         checkpoint.read<float>("class_embedder.weight", {2, 64})));

  const std::string preview = read_file(here / "run/samples/step-00000040.png");
  for (const char* source : {"run", "run/model.safetensors"}) {
    dither("sample",
           fmt::format("{} --count 4 --sample-steps 2 --out {}", here / source, here / "grid.png"));
    CHECK((read_file(here / "grid.png") == preview));
  }
  dither("sample", fmt::format("{} --count 5 --batch-size 2 --sample-steps 2 --out {}",
                               here / "run", here / "single"));
  CHECK(decode_image(read_file(here / "single/000004-class-0.png")).width == 12);
  CHECK(dither("sample", fmt::format("{} --layers 2 --out {}", here / "run", here / "x.png"))
            .says("with --layers 1, not 2"));
}

TEST_CASE("a continued run equals an unbroken one, bit for bit", "[train]") {
  const Workspace here;
  const std::string optimizer = GENERATE("", "--muon --micro-batch 3");
  REQUIRE(here.train("whole", "--steps 7 " + optimizer).status == 0);
  REQUIRE(here.train("parts", "--steps 5 --checkpoint-every 3 " + optimizer).status == 0);
  // As if it had been killed while saving step 5.
  fs::rename(here / "parts/checkpoints/step-00000005.safetensors",
             here / "parts/checkpoints/step-00000005.safetensors.partial");
  const Outcome outcome = here.train("parts", "--steps 7 " + optimizer);
  CHECK(outcome.says("continuing after step 3"));
  CHECK(outcome.says("--steps changes from 5 to 7"));
  CHECK(here.log("parts") == here.log("whole"));

  // From the stored flags alone, and from a checkpoint alone.
  dither("train", fmt::format("--config {} --out {}", here / "whole/config.json", here / "again"));
  dither("train",
         fmt::format("--resume_checkpoint {} --checkpoint_dir {}",
                     here / "parts/checkpoints/step-00000006.safetensors", here / "branch"));
  for (const std::string run : {"parts", "again", "branch"}) {
    CHECK(here.same_tensors("whole/checkpoints/step-00000007.safetensors",
                            run + "/checkpoints/step-00000007.safetensors"));
  }
}

TEST_CASE("train chooses a micro-batch that fits, and keeps it when it continues", "[train]") {
  const Workspace here;
  const std::string batch = "--batch-size 60 ";
  const Outcome plan = dither("plan",
                              "--json --heads 1 --head-dim 64 --layers 1 --image-size 12 "
                              "--patch-size 4 --classes 2 --micro-batch 25 " +
                                  batch);
  const double gibibytes = Json::parse(plan.output)["memory_bytes"].get<double>() / (1 << 30);

  CHECK(here.train("tight", fmt::format("{} --steps 2 --max-memory {}", batch, gibibytes))
            .says("micro-batch: 20 images at a time;"));
  // Going on needs no more memory than starting.
  CHECK(here.train("tight", batch + "--steps 3").says("20 images at a time, as before"));
  CHECK(here.train("tight", batch + "--steps 4 --max-memory 9")
            .says("20 images at a time, as before"));
  CHECK(!here.train("named", batch + "--steps 4 --micro-batch 20").says("micro-batch:"));
  CHECK(here.log("tight") == here.log("named"));
  CHECK(here.train("none", "--max-memory 0.001").says("even in micro-batches of 1,"));
}

TEST_CASE("a signal saves the run, and a second trainer is kept out meanwhile", "[train]") {
  const Workspace here;
  const std::string line = dither_line("train", here.words("run", "--steps 1000000"));
  const Outcome outcome =
      shell(fmt::format("{0} & for i in $(seq 600); do [ -s {1} ] && break; sleep 0.1; done; {0}; "
                        "kill -TERM $!; wait $!",
                        line, here / "run/metrics.jsonl"));
  CAPTURE(outcome.output);
  CHECK(outcome.status == 128 + SIGTERM);
  CHECK(outcome.says("another process is training"));
  CHECK(fs::exists(here /
                   fmt::format("run/checkpoints/step-{:08}.safetensors", here.log("run").size())));
}

TEST_CASE("a run that diverges stops, and keeps its good checkpoint", "[train]") {
  const Workspace here;
  REQUIRE(here.train("run", "--steps 2").status == 0);
  const Outcome outcome = here.train("run", "--steps 20 --lr 1e30");
  CHECK(outcome.status == 3);
  CHECK(outcome.says("diverged at step 4"));
  CHECK(here.log("run").back()["loss"].is_null());
  CHECK(std::distance(fs::directory_iterator(here / "run/checkpoints"), {}) == 1);
}

TEST_CASE("a mistake is named, and makes no run folder", "[host]") {
  using Case = std::pair<std::string, std::string>;
  const Case c =
      GENERATE(Case{"--stpes 3", "--stpes"}, Case{"--steps ten", "--steps takes a whole number"},
               Case{"--batch_size 0", "--batch-size takes a whole number from 1"},
               Case{"--lr nan", "--lr takes a number"},
               Case{"--norm batch", "--norm takes rms|layer, not 'batch'"},
               Case{"--head-dim 96", "--head-dim takes 64 or 128"},
               Case{"--patch-size 5", "--image-size 12 is not a multiple of --patch-size 5"},
               Case{"--batch-size 2000 --micro-batch 1", "more than 1024 micro-batches"},
               Case{"--classes 1", "has 2 classes, but --classes is 1"},
               Case{"--precision bf16", "the CPU computes in fp32"},
               Case{"--data nowhere", "nowhere does not exist"},
               Case{"--config nothing.json", "cannot open nothing.json"},
               Case{"--resume-checkpoint nothing", "cannot open nothing"},
               Case{"--heads 64 --layers 1000", "GiB of memory are needed"});
  const Workspace here;
  const Outcome outcome = here.train("run", c.first);
  CHECK(outcome.status != 0);
  CHECK(outcome.says(c.second));
  CHECK(!fs::exists(here / "run"));
}

TEST_CASE("--device cuda without a GPU is an error, and auto says why it took the CPU", "[host]") {
  const Workspace here;
  const auto hidden = [&](const std::string& more) {
    return shell("CUDA_VISIBLE_DEVICES= " +
                 dither_line("train", here.words("run", "--steps 1 " + more)));
  };
  CHECK(hidden("--device cuda").says("dither: --device cuda needs a GPU, but "));
  CHECK(hidden("--device auto").says("device: CPU"));
}

TEST_CASE("the command line wins over --config, whose keys are checked", "[host]") {
  const Workspace here;
  write_file(here / "c.json",
             "\xEF\xBB\xBF{\"steps\": 2e0, \"muon_lr\": 0.5, \"muon\": true, \"lr\": 1}\r\n");
  REQUIRE(here.train("run", "--lr=0.25 --config " + here / "c.json").status == 0);
  const Json config = Json::parse(read_file(here / "run/config.json"));
  CHECK(config["steps"] == 2);
  CHECK(config["muon-lr"] == 0.5);
  CHECK(config["lr"] == 0.25);
  write_file(here / "c.json", R"({"layer": 2})");
  CHECK(here.train("other", "--config " + here / "c.json").says("train has no flag --layer"));
}

TEST_CASE("train overwrites nothing", "[host]") {
  const Workspace here;
  write_file(here / "theirs/config.json", "{}");
  CHECK(here.train("theirs", "--steps 1").says("is not a run folder"));
  write_file(here / "theirs/checkpoints/last.pt", "");
  CHECK(here.train("theirs", "--steps 1").says("is not a run folder"));
  CHECK(here.train("theirs/config.json", "--steps 1").says("is not a folder"));

  REQUIRE(here.train("run", "--steps 3").status == 0);
  const auto files = [&] {
    return read_file(here / "run/config.json") + read_file(here / "run/metrics.jsonl");
  };
  const std::string before = files();
  CHECK(here.train("run", "--muon").says("--muon false, which cannot become true"));
  CHECK(here.train("run", "--seed 1").says("--seed 0, which cannot become 1"));
  CHECK(here.train("run", "--steps 2").says("already past --steps 2"));
  // A finished run whose checkpoints were deleted to save space.
  fs::remove(here / "run/checkpoints/step-00000003.safetensors");
  CHECK(here.train("run", "--steps 3").says("model.safetensors"));
  // A run that never saved.
  fs::remove(here / "run/model.safetensors");
  CHECK(here.train("run", "--muon").says("--muon false, which cannot become true"));
  REQUIRE(here.train("other", "--steps 1 --seed 5").status == 0);
  const std::string branch =
      "--steps 2 --resume-checkpoint " + here / "other/checkpoints/step-00000001.safetensors";
  CHECK(here.train("run", branch).says("--seed 0, which cannot become 5"));
  CHECK(files() == before);

  // A branch whose checkpoints are gone must not start from random weights.
  REQUIRE(here.train("branch", branch).status == 0);
  for (const char* lost : {"checkpoints/step-00000001.safetensors",
                           "checkpoints/step-00000002.safetensors", "model.safetensors"})
    fs::remove(here / "branch/" + lost);
  CHECK(here.train("branch", "").says("branched off at step 1"));
}

}  // namespace
}  // namespace dither::test
