// What becomes of a run's settings, and of its origin.
#include "test/support/edits.h"
#include "test/support/workspace.h"

namespace dither::test {
namespace {

void edit_config(const std::string& path, const std::string& key, const Json& value) {
  Json config = Json::parse(read_file(path));
  config[key] = value;
  write_file(path, config.dump());
}

TEST_CASE("each changed setting is applied and said, or refused by name", "[host]") {
  const Workspace here;
  REQUIRE(here.train("run", "--steps 1").status == 0);
  fs::copy(here / "data", here / "moved", fs::copy_options::recursive);
  const Json fixed{{"heads", 2},      {"head-dim", 128}, {"layers", 2},         {"image-size", 16},
                   {"patch-size", 6}, {"classes", 3},    {"norm", "rms"},       {"batch-size", 5},
                   {"muon", true},    {"seed", 1},       {"init", here / "run"}};
  const Json free{{"data", fs::canonical(here / "moved")},
                  {"steps", 2},
                  {"micro-batch", 2},
                  {"lr", 0.5},
                  {"muon-lr", 0.25},
                  {"muon-scale", "rms"},
                  {"newton-schulz", "plain"},
                  {"precision", "fp32"},
                  {"max-memory", 1},
                  {"graphs", "off"},
                  {"memory-reuse", "off"},
                  {"checkpoint-every", 7},
                  {"checkpoint-minutes", 3},
                  {"sample-steps", 1}};
  const auto resume = [&](const Json& flags) {
    write_file(here / "c.json", flags.dump());
    return dither("train", fmt::format("--out {} --config {}", here / "run", here / "c.json"));
  };
  for (const auto& item : fixed.items()) {
    const Outcome outcome = resume({{item.key(), item.value()}});
    CAPTURE(outcome.output);
    CHECK(outcome.status == 1);
    CHECK(outcome.says("was trained with --" + item.key()));
  }
  const Outcome outcome = resume(free);
  const Json config = Json::parse(read_file(here / "run/config.json"));
  for (const auto& item : free.items()) {
    CAPTURE(item.key(), outcome.output);
    CHECK(outcome.says("--" + item.key() + " changes from"));
    CHECK(config[item.key()] == item.value());
  }
}

TEST_CASE("an edit to a run's config.json counts as a flag", "[host]") {
  const Workspace here;
  REQUIRE(here.train("run", "--steps 1 --micro-batch 2").status == 0);
  const std::string config = here / "run/config.json";
  edit_config(config, "micro-batch", nullptr);
  CHECK(here.train("run", "").says("--micro-batch changes from 2 to its default"));
  edit_config(config, "steps", 3);
  CHECK(here.train("run", "").says("--steps changes from 1 to 3"));
  CHECK(here.log("run").size() == 3);
  edit_config(config, "seed", 4);
  CHECK(here.train("run", "").says("--seed 0, which cannot become 4"));
  edit_config(config, "sed", 4);
  CHECK(here.train("run", "").says("did you mean --seed?"));
}

TEST_CASE("a misspelt flag or key gets a suggestion", "[host]") {
  const Workspace here;
  using Case = std::pair<std::string, std::string>;
  for (const Case& c :
       {Case{"stpes", "steps"}, Case{"batchsize", "batch-size"}, Case{"LR", "lr"},
        Case{"num_heads", "heads"}, Case{"batch", "batch-size"}, Case{"zebra", ""}}) {
    write_file(here / "c.json", Json{{c.first, 2}}.dump());
    const Outcome typed = here.train("run", "--" + c.first + "=2");
    CHECK(typed.status == 2);
    for (const Outcome& outcome : {typed, here.train("run", "--config " + here / "c.json")}) {
      CHECK(outcome.says("train has no flag --"));
      CHECK(outcome.says("did you mean --" + c.second) == !c.second.empty());
    }
  }
  write_file(here / "c.json", R"({"muon_lr": 1, "muon-lr": 2})");
  CHECK(here.train("run", "--config " + here / "c.json").says("two values for --muon-lr"));
  CHECK(dither("trian", "").says("no command trian; did you mean train?"));
  CHECK(dither("bench kernel", "").says("did you mean kernels?"));
}

TEST_CASE("a run that goes on in other circumstances says which", "[host]") {
  const Workspace here;
  const auto resume = [&](int threads, const std::string& more) {
    return shell(fmt::format("OMP_NUM_THREADS={} {}", threads,
                             dither_line("train", here.words("run", more))));
  };
  REQUIRE(resume(1, "--steps 1").status == 0);
  CHECK(!resume(1, "--steps 2").says("bit for bit"));
  CHECK(resume(2, "--steps 3").says("the device changes from 1 x CPU, 1 threads to 1 x CPU, 2"));
  CHECK(resume(2, "--steps 4 --micro-batch 1").says("the micro-batch changes from 4 to 1"));
  fs::remove(here / "data/1/1.png");
  CHECK(resume(2, "--steps 5").says("the data changes from 10 images in 2 classes to 9"));
  write_file(here / "rebuilt", read_file(program_folder() / "dither") + "more");
  fs::permissions(here / "rebuilt", fs::perms::owner_all);
  CHECK(shell(here / "rebuilt train --steps 6 --out " + here / "run").says("the build changes"));
  CHECK(here.log("run").size() == 6);
}

TEST_CASE("the averages and the milestones outlast a stop", "[train]") {
  const Workspace here;
  REQUIRE(here.train("early", "--steps 1 --muon").status == 0);
  const std::string early = here / "early/checkpoints/step-00000001.safetensors";
  Metadata metadata = SafetensorsFile(early).metadata();
  metadata.erase("dither.checksum");
  metadata["dither.step"] = "49998";
  rewrite(early, here / "late", metadata);

  const std::string branch = "--resume-checkpoint " + here / "late";
  REQUIRE(here.train("whole", branch + " --steps 50004").status == 0);
  for (const char* steps : {"50001", "50002", "50004"})
    REQUIRE(here.train("parts", branch + " --steps " + steps).status == 0);
  const std::string last = "/checkpoints/step-00050004.safetensors";
  CHECK(here.same_tensors("whole" + last, "parts" + last));
  const SafetensorsFile file(here / "parts" + last);
  CHECK((file.read<float>("ema.class_embedder.weight", {2, 64}) !=
         file.read<float>("class_embedder.weight", {2, 64})));
  CHECK(fs::exists(here / "parts/checkpoints/step-00050000.safetensors"));
  CHECK(!fs::exists(here / "parts/checkpoints/step-00050001.safetensors"));
}

TEST_CASE("--init starts a new run from given weights, and takes their flags", "[train]") {
  const Workspace here;
  REQUIRE(here.train("source", "--steps 3 --layers 2 --classes 5 --lr 0.01").status == 0);
  const std::string model = here / "source/model.safetensors";
  rewrite(model, here / "bare", {});
  const auto tune = [&](const std::string& run, const std::string& from, const std::string& more) {
    Outcome outcome = dither(
        "train", fmt::format("--data {} --out {} --init {} --batch-size 2 --sample-steps 1 {}",
                             here / "data", here / run, from, more));
    UNSCOPED_INFO(outcome.output);
    return outcome;
  };

  // At a rate of 0, what comes out is what went in.
  const std::string still = "--steps 1 --lr 0 ";
  REQUIRE(tune("a", model, still).status == 0);
  REQUIRE(tune("b", here / "source", still).status == 0);
  REQUIRE(tune("c", here / "bare", still + "--image-size 16").status == 0);
  for (const std::string run : {"a", "b", "c"})
    CHECK(here.same_tensors("source/model.safetensors", run + "/model.safetensors"));

  CHECK(tune("d", model, still + "--classes 2").says("but for its table of 5 classes"));
  const SafetensorsFile tuned(here / "d/model.safetensors");
  CHECK(tuned.read<float>("class_embedder.weight", {2, 64})[0] != 0);
  CHECK((tuned.read<float>("final_layer.linear.weight", {48, 64}) ==
         SafetensorsFile(model).read<float>("final_layer.linear.weight", {48, 64})));

  CHECK(tune("e", here / "bare", "--layers 1").says("with --layers 2, not 1"));
  rewrite(model, here / "bare", {}, [](const std::string&, std::vector<float>& v) { v[0] = NAN; });
  CHECK(tune("e", here / "bare", "").says("is not finite"));
  write_file(here / "model.pth", "PK\3\4 and the rest of a zip archive");
  CHECK(tune("e", here / "model.pth", "").says("tools/from_pytorch.py"));
  CHECK(!fs::exists(here / "e"));

  REQUIRE(tune("whole", model, "--steps 4 --muon").status == 0);
  REQUIRE(tune("parts", model, "--steps 2 --muon").status == 0);
  fs::remove(model);
  REQUIRE(tune("parts", model, "--steps 4 --muon").status == 0);
  CHECK(here.same_tensors("whole/model.safetensors", "parts/model.safetensors"));
}

// Hidden, because it installs PyTorch if need be.
TEST_CASE("from_pytorch.py finds the weights in each kind of PyTorch file", "[.convert]") {
  const Workspace here;
  REQUIRE(here.train("run", "--steps 2").status == 0);
  const auto python = [](const std::string& words) {
    return shell("cd '" DITHER_SOURCE "' && tools/baseline/python.sh " + words);
  };
  REQUIRE(
      python("test/tools/to_pytorch.py " + here / "run/model.safetensors " + here / "").status ==
      0);
  for (const std::string name : {"plain.pth", "compiled.pth", "early.pt", "late.pt"}) {
    const Outcome outcome =
        python(fmt::format("tools/from_pytorch.py {0} {0}.safetensors", here / name));
    CAPTURE(name, outcome.output);
    REQUIRE(outcome.status == 0);
    CHECK(here.same_tensors("run/model.safetensors", name + ".safetensors"));
  }
}

// Hidden, because it takes minutes.
TEST_CASE("a run's memory does not grow over 100,000 steps", "[.soak]") {
  const Workspace here;
  const auto resident_at = [&](int step) {
    return fmt::format(
        "until [ $(wc -l <{}) -ge {} ]; do kill -0 $! || exit; sleep 0.5; done >/dev/null 2>&1; "
        "awk '/VmRSS/ {{ print $2 }}' /proc/$!/status; ",
        here / "run/metrics.jsonl", step);
  };
  const Outcome outcome = shell(
      dither_line("train",
                  here.words("run", "--steps 1000000 --checkpoint-every 500 --batch-size 1")) +
      " 2>/dev/null & " + resident_at(5'250) + resident_at(100'250) + "kill $!; wait");
  long early = 0, late = 0;
  REQUIRE(std::istringstream(outcome.output) >> early >> late);
  WARN(fmt::format("{} KiB resident at step 5,000, and {} at 100,000", early, late));
  CHECK(late - early < 1024);
}

}  // namespace
}  // namespace dither::test
