// Several ranks, as a user starts them. Tests that need more GPUs than are at hand do nothing.
#include <csignal>
#include <regex>

#include "test/support/rig.h"
#include "test/support/workspace.h"

namespace dither::test {
namespace {

bool has_gpus(int count) { return count <= gpus_at_hand(); }

struct Cluster : Workspace {
  // A train command with the variables that srun would give it, in a folder of its own.
  std::string task(int rank, int count, const std::string& more) const {
    return fmt::format(
        "cd {} && SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_STEP_NUM_NODES=1 SLURM_PROCID={} "
        "SLURM_STEP_NUM_TASKS={} exec {}",
        *this / "", rank, count, dither_line("train", words("run", more)));
  }

  // Starts three tasks, as $p0, $p1 and $p2, does `then` once they train, and says how each has
  // ended.
  Outcome disturb(const std::string& more, const std::string& then) const {
    std::string script;
    for (int rank = 0; rank < 3; ++rank)
      script += fmt::format("({}) & p{}=$!; ", task(rank, 3, "--steps 1000000 " + more), rank);
    Outcome outcome =
        shell(fmt::format("{} {}; {}; for p in $p0 $p1 $p2; do wait $p; printf '<%s>' $?; done",
                          script, until_logged(5), then));
    UNSCOPED_INFO(outcome.output);
    return outcome;
  }

  bool saved_last_step() const {
    return fs::exists(*this /
                      fmt::format("run/checkpoints/step-{:08}.safetensors", log("run").size()));
  }
  bool any_process_left() const {
    return shell("grep -lsa -- '" + *this / "ru[n]" + "' /proc/[0-9]*/cmdline").says("/proc");
  }
};

void check_same_losses(const std::vector<Json>& got, const std::vector<Json>& expected) {
  REQUIRE(got.size() == expected.size());
  for (std::size_t i = 0; i < got.size(); ++i) {
    for (const char* key : {"loss", "grad_norm"})
      CHECK(std::abs(got[i][key].get<double>() / expected[i][key].get<double>() - 1) < 0x1p-8);
  }
}

TEST_CASE("a run does not depend on the number of GPUs, and goes on with another", "[.ranks]") {
  // With 4 ranks, one has no block; at batch 3, one has no image.
  const int gpus = GENERATE(range(1, std::min(gpus_at_hand(), 4) + 1));
  const std::string model =
      GENERATE("--layers 3 --batch-size 7 --micro-batch 2 ", "--layers 3 --batch-size 3 --muon ");
  CAPTURE(gpus, model);
  const Cluster here;
  REQUIRE(here.train("alone", model + "--steps 6").status == 0);
  REQUIRE(here.train("run", model + fmt::format("--steps 3 --gpus {}", gpus)).status == 0);
  REQUIRE(here.train("run", model + fmt::format("--steps 6 --gpus {}",
                                                gpus % std::min(gpus_at_hand(), 4) + 1))
              .status == 0);
  check_same_losses(here.log("run"), here.log("alone"));
}

// gpusim adds the ranks' gradients in the order in which one GPU adds its micro-batches. So one
// stale or differing weight, on any rank in any step, would show.
TEST_CASE("all ranks hold identical weights", "[.ranks]") {
  const int gpus = GENERATE(2, 3, 4);
  if (!has_gpus(gpus) || device().name() != "gpusim") return;

  const std::string model =
      fmt::format("--layers 3 --muon --steps 5 --batch-size {} --micro-batch 1 ", gpus);
  const Cluster here;
  REQUIRE(here.train("alone", model).status == 0);
  REQUIRE(here.train("run", model + fmt::format("--gpus {} {}", gpus,
                                                GENERATE("", "--graphs off --memory-reuse off")))
              .status == 0);
  for (const std::string file : {"/checkpoints/step-00000005.safetensors", "/model.safetensors"})
    CHECK(here.same_tensors("alone" + file, "run" + file));
  CHECK((read_file(here / "alone/samples/step-00000005.png") ==
         read_file(here / "run/samples/step-00000005.png")));
}

TEST_CASE("the ranks share out sampling and benchmarks", "[.ranks]") {
  const Cluster here;
  const int gpus = std::min(gpus_at_hand(), 3);
  REQUIRE(here.train("run", "--steps 3").status == 0);
  for (const std::string& more :
       {"--out " + here / "alone", fmt::format("--gpus {} --out {}", gpus, here / "shared")}) {
    REQUIRE(dither("sample", here / "run" + " --count 7 --batch-size 1 --sample-steps 2 " + more)
                .status == 0);
  }
  for (int i = 0; i < 7; ++i) {
    const std::string name = fmt::format("/{:06}-class-{}.png", i, i % 2);
    CHECK((read_file(here / ("alone" + name)) == read_file(here / ("shared" + name))));
  }

  const std::string words = fmt::format(
      "--gpus {} --heads 1 --layers 2 --image-size 32 --batch-size 2 --repeats 2 --json "
      "2>/dev/null",
      gpus);
  CHECK(Json::parse(dither("bench step", words).output)["gpus"] == gpus);
  const Json step = Json::parse(
      dither("bench optimizer", words + " --widths 128 --shapes 1x16x32").output)["steps"][0];
  CHECK(step["exposed_gather_ms"] >= 0);
  CHECK(step["step_ms"] >
        step["gradients_ms"].get<double>() + step["exposed_gather_ms"].get<double>());
}

TEST_CASE("a signal to one rank makes all save at the same step", "[.ranks]") {
  if (!has_gpus(3)) return;
  const Cluster here;
  const Outcome outcome = here.disturb("", "kill -USR1 $p2");
  CHECK(outcome.says(fmt::format("<{0}><{0}><{0}>", 128 + SIGUSR1)));
  CHECK(here.saved_last_step());
}

TEST_CASE("when a rank dies, freezes or sticks, the others stop and name it", "[.ranks]") {
  if (!has_gpus(3)) return;
  const Cluster here;
  using Fault = std::pair<std::string, std::string>;
  const std::string image = here / "data/1/1.png";
  const std::array faults{Fault{"kill -KILL $p1", "rank 2 stops: rank 1 on .* has died"},
                          Fault{"kill -KILL $p0", "rank 2 stops: rank 0 on .* has died"},
                          Fault{"kill -STOP $p1; wait $p2; kill -KILL $p1",
                                "rank 2 stops: rank 1 on .* has been silent for 3 s"},
                          // Whichever rank opens it waits for ever.
                          Fault{fmt::format("mkfifo {0}.pipe; mv {0}.pipe {0}", image),
                                "stood still for 3 s, waiting for rank . on [^,]*\n"},
                          // All at once: while only some are gone, the error is another.
                          Fault{fmt::format("mv {0} {0}.gone", here / "data"),
                                "has no batch: 32 images in a row could not be read"}};
  const auto& [then, pattern] = faults.at(GENERATE(0, 1, 2, 3, 4));
  const Outcome outcome =
      here.disturb("--rank-timeout 3 --batch-size 2 --checkpoint-every 2", then);
  CHECK(std::regex_search(outcome.output, std::regex(pattern)));
  CHECK(!outcome.says("<0>"));
  CHECK(dither("sample", here / "run" + " --count 1 --sample-steps 1 --out " + here / "x.png")
            .status == 0);
}

TEST_CASE("--gpus passes on signals, and leaves no process behind", "[.ranks]") {
  if (!has_gpus(2)) return;
  const Cluster here;
  using Fault = std::pair<std::string, int>;
  const auto [then, status] =
      GENERATE(Fault{"kill -TERM $!", 128 + SIGTERM}, Fault{"kill -KILL $!", 128 + SIGKILL},
               Fault{"kill -STOP $(cut -d ' ' -f 2 /proc/$!/task/$!/children)", 1});
  const Outcome outcome = shell(fmt::format(
      "{} & {}; {}; wait $!",
      dither_line("train", here.words("run", "--steps 1000000 --gpus 2 --rank-timeout 3")),
      here.until_logged(3), then));
  CAPTURE(then, outcome.output);
  CHECK(outcome.status == status);
  CHECK(!here.any_process_left());
  if (status == 128 + SIGTERM) CHECK(here.saved_last_step());
}

TEST_CASE("a job that cannot start says why, and makes no run folder", "[.ranks]") {
  if (!has_gpus(3)) return;
  const Cluster here;
  const auto pair = [&](int first, int second, int count, const std::string& more) {
    return shell(fmt::format("({}) & ({}); wait", here.task(first, count, "--rank-timeout 2"),
                             here.task(second, count, "--rank-timeout 2 " + more)));
  };
  CHECK(pair(0, 1, 2, "--lr 0.5").says("rank 0 has --lr 0.0004, and rank 1 has --lr 0.5"));
  CHECK(pair(0, 2, 3, "").says("rank 1 did not arrive within 2 s"));
  CHECK(pair(1, 2, 3, "").says("rank 0 did not arrive within 2 s"));
  CHECK(shell(here.task(0, 2, "--gpus 3")).says("the launcher has started 2"));
  CHECK(here.train("run", fmt::format("--gpus {}", gpus_at_hand() + 1)).says("GPUs"));
  CHECK(here.train("run", "--gpus 2 --device cpu").says("the CPU works alone"));
  CHECK(!fs::exists(here / "run"));
}

TEST_CASE("what a killed job leaves of its rendezvous does no harm", "[.ranks]") {
  if (!has_gpus(2)) return;
  const Cluster here;
  const std::string listing = "ls " + here / ".dither-*";
  shell(fmt::format("({}) & until {} && ! {}.partial; do sleep 0.05; done; kill -KILL $!",
                    here.task(0, 2, ""), listing, listing));
  REQUIRE(shell(listing).status == 0);
  CHECK(shell(fmt::format("({}) & sleep 0.5; ({}) && wait $!", here.task(1, 2, "--steps 2"),
                          here.task(0, 2, "--steps 2")))
            .status == 0);
  CHECK(shell(listing).status != 0);
}

}  // namespace
}  // namespace dither::test
