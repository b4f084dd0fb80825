// Sweeps: what a file means, and what becomes of its runs.
#include <csignal>

#include "test/support/workspace.h"
#include "tools/sweep/runs.h"

namespace dither::test {
namespace {

using Names = std::vector<std::string>;

std::vector<SweepRun> plan(const fs::path& file, const FlagValues& overrides = {}) {
  TrainSettings settings;
  return plan_runs(read_grid(file, settings.flags()).points, overrides, "nowhere");
}

Names names_in(const std::string& json, const FlagValues& overrides = {}) {
  const Scratch here;
  write_file(here / "sweep.json", json);
  Names names;
  for (const SweepRun& run : plan(here / "sweep.json", overrides)) names.push_back(run.name());
  return names;
}

struct Sweeping : Workspace {
  explicit Sweeping(const std::string& json) { write_file(*this / "sweep.json", json); }

  std::string line(const std::string& more) const {
    return dither_line("sweep", *this / "sweep.json" + " " + words("out", more));
  }
  Outcome sweep(const std::string& more, const std::string& variables = "") const {
    Outcome outcome = shell(variables + " " + line(more));
    UNSCOPED_INFO(outcome.output);
    return outcome;
  }
  // Starts it in the background, as $sweep, and waits until `run` has made a step.
  std::string started(const std::string& more, const std::string& run) const {
    return fmt::format(
        "{} & sweep=$!; for i in $(seq 3000); do test -s {}/{}/metrics.jsonl && break; sleep 0.01; "
        "done",
        line(more), *this / "out", run);
  }
  bool has(const std::string& run) const { return fs::exists(fs::path(*this / "out") / run); }
};

TEST_CASE("a sweep file multiplies its grids and adds its cases", "[host]") {
  CHECK(names_in("{}") == Names{"adam"});
  CHECK(names_in(R"({"grid": {"seed": [0, 1], "batch_size": [8, 16.0]}})") ==
        Names{"adam_batch-size=8_seed=0", "adam_batch-size=16_seed=0", "adam_batch-size=8_seed=1",
              "adam_batch-size=16_seed=1"});
  CHECK(names_in(R"({"heads": 2, "grid": {"seed": [3]},
                     "cases": [{"lr": 1e-3}, {"muon": true, "grid": {"muon-lr": [0.01, 2e-2]}}]})") ==
        Names{"adam_lr=0.001_seed=3", "muon_muon-lr=0.01_seed=3", "muon_muon-lr=0.02_seed=3"});
  CHECK(names_in(R"({"clip-norm": 2, "grid": {"clip-norm": [null, 1]}})") ==
        Names{"adam", "adam_clip-norm=1"});
  CHECK(
      names_in("\xef\xbb\xbf{\r\n// as Notepad saves it\r\n\"grid\": {\"lr\": [\"1e-3\"]}}\r\n") ==
      Names{"adam_lr=0.001"});
}

TEST_CASE("points of a sweep that mean the same are one run", "[host]") {
  CHECK(names_in(R"({"grid": {"muon": [false, true], "muon-lr": [0.01, 1e-2, 0.02]}})") ==
        Names{"adam", "muon_muon-lr=0.01", "muon_muon-lr=0.02"});
  CHECK(names_in(R"({"grid": {"seed": [0, 1, 2]}})", {{"seed", "7"}}) == Names{"adam_seed=7"});
}

TEST_CASE("any value makes a plain folder name of its own", "[host]") {
  const Names names =
      names_in(R"({"grid": {"data": ["/a/b c", "/a/b;c", "/../.."], "ema-decay": [[0.9, 0.99]]}})");
  REQUIRE(names.size() == 3);
  CHECK(names[0] != names[1]);
  for (const std::string& name : names) CHECK(name.find_first_of("/ ;,") == std::string::npos);
}

TEST_CASE("a bad sweep file is refused with its cause", "[host]") {
  const std::string ten = "[1, 2, 3, 4, 5, 6, 7, 8, 9, 10]";
  const auto [json, cause] = GENERATE_COPY(table<std::string, std::string>({
      {"{", "is not valid JSON"},
      {"[]", "should be a JSON object"},
      {R"({"grid": {"sead": [0]}})", "did you mean --seed?"},
      {R"({"grid": {"seed": 0}})", "should be a list"},
      {R"({"grid": {"seed": []}})", "should be a list"},
      {R"({"grid": [{"seed": 0}]})", "should be an object"},
      {R"({"seed": [0, 1]})", R"(move it into "grid")"},
      {R"({"grid": {"muon-lr": [1], "muon_lr": [2]}})", "twice"},
      {R"({"cases": []})", "should be a list"},
      {R"({"cases": [{"out": "x"}]})", "has no flag --out"},
      {R"({"cases": ["sweep.json"]})", "does a file include itself?"},
      {R"({"cases": ["absent.json"]})", "absent.json: No such file"},
      {R"({"grid": {"lr": [1e-3, -1]}})", "run 1 of the sweep: --lr takes"},
      {R"({"grid": {"patch-size": [16, 7]}})", "not a multiple of --patch-size 7"},
      {R"({"steps": 5, "warmup-steps": 9, "lr-decay": "linear"})", "would end at step 5"},
      {std::string(100'000, '['), "nested too deeply"},
      {fmt::format(R"({{"grid": {{"seed": {0}, "lr": {0}, "steps": {0}, "layers": {0}, "heads": {0},
                                  "classes": {0}, "batch-size": {0}, "ns-steps": {0}}}}})",
                   ten),
       "more than 10000 runs"},
  }));
  const Outcome refusal{1, error_of([text = json] { names_in(text); })};
  CAPTURE(refusal.output, cause);
  CHECK(refusal.says(cause));
}

TEST_CASE("the shipped experiments have their runs, and the post's share theirs", "[host]") {
  const fs::path folder = DITHER_SOURCE "/tools/experiments";
  CHECK(plan(folder / "small.json").size() == 27);
  CHECK(plan(folder / "mup.json").size() == 24);
  CHECK(plan(folder / "quickstart.json").size() == 2);
  std::set<std::string> whole, parts;
  for (const SweepRun& run : plan(folder / "post.json")) whole.insert(run.name());
  for (const fs::path& file : fs::directory_iterator(folder / "post")) {
    for (const SweepRun& run : plan(file)) parts.insert(run.name());
  }
  CHECK(whole.size() == 3 + 9 + 3 + 2 + 2);
  CHECK(parts == whole);
}

TEST_CASE("a sweep outlives a divergence, and repeats nothing", "[host]") {
  const Sweeping here(R"({"grid": {"lr": [1e30, 1e-3]}})");
  Outcome outcome = here.sweep("--steps 4");
  REQUIRE(outcome.status == 0);
  CHECK(outcome.says("adam_lr=1e+30: diverged at step"));
  CHECK(outcome.says("adam_lr=0.001: finished at step 4"));
  CHECK(read_file(here / "out/report.html").find("1 of 1 diverged") != std::string::npos);

  CHECK(here.sweep("--steps 4").says("of which 0 to train"));
  outcome = here.sweep("--steps 6");
  CHECK(outcome.status == 0);
  CHECK(outcome.says("of which 1 to train"));
  REQUIRE(here.train("alone", "--steps 6 --lr 1e-3").status == 0);
  CHECK(here.log("out/adam_lr=0.001") == here.log("alone"));

  const Json listed = Json::parse(here.sweep("--steps 7 --list --json").output)["runs"];
  CHECK(listed[0]["state"] == "diverged");
  CHECK(listed[1]["state"] == "waiting");
  CHECK(listed[1]["step"] == 6);
}

TEST_CASE("a sweep does not take another experiment's runs for its own", "[host]") {
  const Sweeping here(R"({"grid": {"seed": [0, 1]}})");
  REQUIRE(here.sweep("--steps 2 --index 1 --weight-decay 0.1").status == 0);
  const Outcome outcome = here.sweep("--steps 2");
  CHECK(outcome.status == 1);
  CHECK(outcome.says("has --weight-decay 0.1, and the sweep has it as 0"));
  CHECK(!here.has("adam_seed=0"));
  CHECK(here.sweep("--steps 2 --weight-decay 1e-1 --micro-batch 2 --jobs 2").status == 0);
}

TEST_CASE("a sweep checks every run before it starts one", "[host]") {
  const auto [axis, cause] = GENERATE(table<std::string, std::string>({
      {R"("classes": [2, 1])", "has 2 classes, but --classes is 1"},
      {R"("val-data": [null, "/no/such/images"])", "/no/such/images"},
      {R"("init": [null, "/no/such/weights"])", "/no/such/weights"},
      {R"("gpus": [null, 2])", "needs 2 GPUs"},
  }));
  const Sweeping here(fmt::format(R"({{"grid": {{{}}}}})", axis));
  const Outcome outcome = here.sweep("--steps 2");
  CHECK(outcome.status == 1);
  CHECK(outcome.says(cause));
  CHECK(!here.has(""));
}

TEST_CASE("a failed run costs the others nothing, and is tried again", "[host]") {
  const Sweeping here(R"({"grid": {"max-memory": [1e-9, 1]}})");
  const Outcome outcome = here.sweep("--steps 2");
  CHECK(outcome.status == 1);
  CHECK(outcome.says("GiB of memory are needed"));
  CHECK(outcome.says("max-memory=1: finished"));
  CHECK(here.sweep("--steps 2").says("of which 1 to train"));
}

TEST_CASE("a task of a Slurm array trains the run with its number", "[host]") {
  const Sweeping here(R"({"grid": {"seed": [5, 6, 7]}})");
  CHECK(here.sweep("--steps 2", "SLURM_ARRAY_TASK_ID=1").status == 0);
  CHECK(here.has("adam_seed=6/model.safetensors"));
  CHECK(std::distance(fs::directory_iterator(here / "out"), {}) == 1);
  CHECK(here.sweep("--steps 2", "SLURM_ARRAY_TASK_ID=3").says("count from 0 to 2"));
  CHECK(here.sweep("", "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2").says("start it once"));
}

TEST_CASE("a sweep that is stopped or killed saves its runs, and goes on from there", "[host]") {
  const int signal = GENERATE(SIGUSR1, SIGKILL);
  const Sweeping here(R"({"grid": {"seed": [0, 1]}})");
  // The lock is free once the run has ended too.
  const Outcome outcome = shell(fmt::format(
      "{}; kill -{} $sweep; wait $sweep; status=$?; flock -w 60 {} true; exit $status",
      here.started("--steps 1000000", "adam_seed=0"), signal, here / "out/adam_seed=0/train.log"));
  CHECK(outcome.status == 128 + signal);
  CHECK(!here.has("adam_seed=1"));
  const auto saved = RunFolder(here / "out/adam_seed=0").checkpoints();
  REQUIRE(saved.size() == 1);

  const Index step = saved.begin()->first;
  CHECK(here.sweep(fmt::format("--steps {}", step + 2)).status == 0);
  CHECK(read_file(here / "out/adam_seed=0/train.log")
            .find(fmt::format("continuing after step {},", step)) != std::string::npos);
  CHECK(std::ssize(here.log("out/adam_seed=1")) == step + 2);
}

TEST_CASE("two sweeps in one folder share the work", "[host]") {
  const Sweeping here(R"({"grid": {"steps": [1000000, 2]}})");
  const Outcome outcome = shell(fmt::format("{}; {}; kill $sweep; wait",
                                            here.started("", "adam_steps=1000000"), here.line("")));
  CHECK(outcome.says("adam_steps=1000000: taken by another sweep"));
  CHECK(outcome.says("adam_steps=2: finished"));
}

TEST_CASE("a sweep gives each run its own GPUs, and tries a failed one on another", "[ranks]") {
  if (gpus_at_hand() < 3) return;
  const Sweeping here(R"({"cases": [{"gpus": 2}, {"seed": 1}, {"max-memory": 1e-9}]})");
  const Outcome outcome = here.sweep("--steps 1 --kernels portable", "CUDA_VISIBLE_DEVICES=2,0,1");
  CHECK(outcome.status == 1);
  CHECK(outcome.says("adam_gpus=2: started on GPU 2,0\nrun 1, adam_seed=1: started on GPU 1\n"));
  CHECK(outcome.says("adam_gpus=2: finished"));
  CHECK(outcome.says("adam_seed=1: finished"));
  for (const int gpu : {0, 1, 2})
    CHECK(outcome.says(fmt::format("max-memory=1e-09: started on GPU {}", gpu)));
}

}  // namespace
}  // namespace dither::test
