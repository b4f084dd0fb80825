// Runs that are killed, signalled, starved or damaged. test/faults/preload.cpp strikes the blows.
#include <csignal>
#include <random>
#include <regex>

#include "test/support/edits.h"
#include "test/support/rig.h"
#include "test/support/workspace.h"

namespace dither::test {
namespace {

using Names = std::vector<std::string>;

std::string step_file(int step) { return fmt::format("step-{:08}.safetensors", step); }

// Each test runs alone, and on two GPUs if there are that many.
struct Ordeal : Workspace {
  std::string flags = std::string("--muon --layers 2 ") +
                      (GENERATE(range(0, std::min(gpus_at_hand(), 2))) == 1 ? "--gpus 2 " : "");

  std::string line(const std::string& more, const std::string& fault = "") const {
    return fmt::format("env LD_PRELOAD={} DITHER_FAULT='{}' {}",
                       (program_folder() / "libdither_faults.so").string(), fault,
                       dither_line("train", words("run", flags + more)));
  }
  static Outcome script(const std::string& text) {
    Outcome outcome = shell(text);
    UNSCOPED_INFO(outcome.output);
    return outcome;
  }
  Outcome run(const std::string& more, const std::string& fault = "") const {
    return script(line(more, fault));
  }

  std::string checkpoint(int step) const { return *this / "run/checkpoints/" + step_file(step); }
  Names checkpoints() const {
    Names names;
    for (const fs::path& path : fs::directory_iterator(*this / "run/checkpoints"))
      names.push_back(path.filename());
    std::ranges::sort(names);
    return names;
  }

  // Takes the run to its end.
  void check_equals_unbroken(int steps) const {
    const std::string end = fmt::format("--steps {}", steps);
    REQUIRE(run(end).status == 0);
    REQUIRE(train("whole", flags + end).status == 0);
    CHECK(log("run") == log("whole"));
    for (const std::string& file :
         {"/checkpoints/" + step_file(steps), std::string("/model.safetensors")})
      CHECK(same_tensors("run" + file, "whole" + file));
  }
};

TEST_CASE("a run that is killed at each stage of a save ends as an unbroken one", "[.faults]") {
  const Ordeal here;
  // Each is in a later save than the one before, so the run creeps on.
  for (const char* blow :
       {"fwrite step-00000002 9", "fwrite step-00000004 1", "fwrite step-00000006 30",
        "fsync step-00000008 1", "rename step-00000010 1", "fsync checkpoints 4", "remove step- 1",
        "fwrite metrics 2", "fsync metrics 2", "rename config 1", "rename model 1"}) {
    CAPTURE(blow);
    REQUIRE(here.run("--steps 24 --checkpoint-every 2", std::string("kill ") + blow).status != 0);
  }
  here.check_equals_unbroken(24);
  CHECK(here.checkpoints() == Names{step_file(22), step_file(24)});
}

TEST_CASE("a run that is killed at random moments ends as an unbroken one", "[.faults]") {
  const Ordeal here;
  std::mt19937 random(9);
  for (int round = 0; round < 8; ++round) {
    const std::string fault = fmt::format("kill any /run/ {}", 1 + random() % 150);
    REQUIRE(here.run("--steps 20 --checkpoint-minutes 0", fault).status != 0);
  }
  here.check_equals_unbroken(20);
}

TEST_CASE("a checkpoint is on the disk before an older one goes", "[.faults]") {
  const Ordeal here;
  const std::string calls =
      std::regex_replace(here.run("--steps 3 --checkpoint-every 1", "trace any /run").output,
                         std::regex("<fwrite .*\n|/[^ ]*/|(^|\n)[^<\n].*"), "");
  CAPTURE(calls);
  CHECK(calls.find("<fsync metrics.jsonl>\n"
                   "<fsync step-00000003.safetensors.partial>\n"
                   "<rename step-00000003.safetensors.partial>\n"
                   "<fsync checkpoints>\n"
                   "<remove step-00000001.safetensors>") != std::string::npos);
}

TEST_CASE("training goes on while a checkpoint is written, and does not change it", "[.faults]") {
  const Ordeal here;
  const Outcome outcome = here.script(fmt::format(
      "{} & {}; wc -l <{}; ls {}; touch {}; wait $!",
      here.line("--steps 9 --checkpoint-every 5", "hold fwrite step-00000005 " + here / "gate"),
      here.until_logged(9), here / "run/metrics.jsonl", here / "run/checkpoints", here / "gate"));
  REQUIRE(outcome.status == 0);
  CHECK(outcome.says("\n9\n" + step_file(5) + ".partial\n"));
  REQUIRE(here.train("short", here.flags + "--steps 5").status == 0);
  CHECK(here.same_tensors("run/checkpoints/" + step_file(5), "short/checkpoints/" + step_file(5)));
}

TEST_CASE("a host with no room for a copy saves in the foreground", "[.faults]") {
  const Ordeal here;
  const Outcome plan = dither("plan",
                              "--json --muon --layers 2 --heads 1 --head-dim 64 --image-size 12 "
                              "--patch-size 4 --classes 2 --batch-size 4");
  const auto step = Json::parse(plan.output)["memory_bytes"].get<Index>();
  write_file(here / "meminfo", fmt::format("MemAvailable: {} kB\n", on_cuda() ? 1000 : step / 900));
  const Outcome outcome = here.run("--steps 3", "swap fopen /proc/meminfo " + here / "meminfo");
  CHECK(outcome.says("training will wait for each checkpoint"));
  here.check_equals_unbroken(5);
}

TEST_CASE("each stop signal saves the run, however often it comes", "[.faults]") {
  const Ordeal here;
  int steps = 0;
  for (const int signal : {SIGTERM, SIGINT, SIGUSR1, SIGHUP}) {
    // The second comes while the checkpoint is being written.
    const std::string gate = here / fmt::format("gate-{}", signal);
    const Outcome outcome = here.script(
        fmt::format("{0} & {1}; kill -{2} $!; for i in $(seq 600); do ls {3}*.partial && break; "
                    "sleep 0.02; done; "
                    "kill -{2} $!; touch {4}; wait $!",
                    here.line("--steps 1000000", "hold fsync step- " + gate),
                    here.until_logged(steps + 1), signal, here / "run/checkpoints/", gate));
    REQUIRE(outcome.status == 128 + signal);
    steps = static_cast<int>(here.log("run").size());
    CHECK(outcome.says(fmt::format("stopped and saved at step {}\n", steps)));
    CHECK(fs::exists(here.checkpoint(steps)));
  }
  here.check_equals_unbroken(steps + 2);
}

TEST_CASE("a run outlives the reader of its output", "[.faults]") {
  const Ordeal here;
  here.script(here.line("--steps 3") + " 2>&1 | true");
  CHECK(fs::exists(here / "run/model.safetensors"));
}

TEST_CASE("a full disk stops the run, and costs no checkpoint", "[.faults]") {
  const Ordeal here;
  REQUIRE(here.run("--steps 4 --checkpoint-every 2").status == 0);
  const std::string before = read_file(here.checkpoint(2)) + read_file(here.checkpoint(4));
  for (const char* where : {"fwrite step- 5", "fsync step-", "rename step-", "fwrite metrics 2",
                            "fsync metrics", "fwrite config"}) {
    CAPTURE(where);
    const Outcome outcome = here.run("--steps 12", std::string("full ") + where);
    CHECK(outcome.status == 1);
    CHECK(outcome.says("No space left on device"));
    REQUIRE(here.checkpoints() == Names{step_file(2), step_file(4)});
  }
  CHECK((read_file(here.checkpoint(2)) + read_file(here.checkpoint(4)) == before));
  CHECK(here.run("--steps 8", "full fwrite model").status == 1);
  CHECK(SafetensorsFile(here / "run/model.safetensors").contains("class_embedder.weight"));
  here.check_equals_unbroken(8);
}

TEST_CASE("a disk that is too small is refused before the first step", "[.faults]") {
  const Ordeal here;
  REQUIRE(here.train("other", here.flags + "--steps 1").status == 0);
  const auto model = fs::file_size(here / "other/model.safetensors");
  const auto checkpoint = fs::file_size(here / "other/checkpoints/" + step_file(1));
  const auto with_room_for = [&](int checkpoints, const std::string& more) {
    return here.run(more,
                    fmt::format("report statvfs / {}", checkpoints * checkpoint + model + 20'000));
  };
  CHECK(with_room_for(2, "--steps 4 --checkpoint-every 1").says("for 3 more checkpoints"));
  CHECK(with_room_for(6, "--steps 200000").says("for 7 more checkpoints"));
  CHECK(!fs::exists(here / "run"));
  CHECK(with_room_for(3, "--steps 4 --checkpoint-every 1").status == 0);
  CHECK(with_room_for(0, "--steps 8").says("for 1 more checkpoints"));
  CHECK(with_room_for(1, "--steps 8").status == 0);
}

TEST_CASE("a damaged checkpoint is passed over loudly, and kept", "[.faults]") {
  const Ordeal here;
  REQUIRE(here.run("--steps 4 --checkpoint-every 2").status == 0);
  const std::string path = here.checkpoint(4);
  const std::string whole = read_file(path);
  const std::vector<std::function<void()>> harms{
      [&] { flip_bit(path, whole.size() - 4); },
      [&] { flip_bit(path, whole.size() / 2); },
      [&] { flip_bit(path, whole.find("0.0004") + 5); },
      [&] { flip_bit(path, whole.find("adam.v.")); },
      [&] { flip_bit(path, 0, 3); },
      [&] { fs::resize_file(path, whole.size() - 1); },
      [&] { write_file(path, ""); },
      [&] { fs::copy_file(here.checkpoint(2), path, fs::copy_options::overwrite_existing); }};
  for (const auto& harm : harms) {
    write_file(path, whole);
    harm();
    const Outcome outcome = here.run("--steps 4");
    CHECK(outcome.says("WARNING: passing over a damaged checkpoint: " + path));
    CHECK(outcome.says("continuing after step 2"));
    CHECK(fs::remove(path + ".damaged"));
  }
  here.check_equals_unbroken(4);

  flip_bit(path, whole.size() / 2);
  const Outcome sampled =
      dither("sample", here / "run --count 1 --sample-steps 1 --out " + here / "x.png");
  CHECK((sampled.status == 0 && sampled.says("WARNING")));
  CHECK(here.train("branch", here.flags + "--resume-checkpoint " + path)
            .says("checksum does not match"));
  flip_bit(here.checkpoint(2), whole.size() / 2);
  CHECK(here.run("--steps 4").says("every checkpoint in"));
  CHECK(here.log("run").size() == 4);
  CHECK(here.checkpoints() == Names{step_file(2), step_file(4)});
}

TEST_CASE("a checkpoint may be stored anew, but not in an unknown version", "[.faults]") {
  const Ordeal here;
  REQUIRE(here.run("--steps 2 --checkpoint-every 1").status == 0);
  Metadata metadata = SafetensorsFile(here.checkpoint(2)).metadata();
  metadata["dither.version"] = "99";
  rewrite(here.checkpoint(2), here.checkpoint(2), metadata);
  CHECK(here.run("--steps 3").says("has format version 99"));
  metadata["dither.version"] = "1";
  rewrite(here.checkpoint(2), here.checkpoint(2), metadata);
  CHECK(here.run("--steps 3").says("continuing after step 2"));
}

TEST_CASE("what a power cut leaves at the end of the log is dropped", "[.faults]") {
  const Ordeal here;
  for (const std::string& rest :
       {std::string(R"({"step": 3, "lo)"), std::string(9, '\0') + "0.5}\n"}) {
    REQUIRE(here.run("--steps 2").status == 0);
    File(here / "run/metrics.jsonl", "a").write(rest);
  }
  here.check_equals_unbroken(3);
}

TEST_CASE("weights that an update has ruined reach no file", "[.faults]") {
  const Ordeal here;
  REQUIRE(here.run("--steps 2 --checkpoint-every 1").status == 0);
  const std::string model = read_file(here / "run/model.safetensors");
  // Step 3's loss and gradients are still finite.
  for (const char* steps : {"3", "9"}) {
    const Outcome outcome = here.run(std::string("--lr 1e39 --steps ") + steps);
    CHECK(outcome.status == 3);
    CHECK(outcome.says("diverged at step 3"));
    CHECK(here.checkpoints() == Names{step_file(1), step_file(2)});
    CHECK((read_file(here / "run/model.safetensors") == model));
  }
  CHECK(here.run("--steps 4 --lr 4e-4").says("the log after step 2 moves to"));
  CHECK(read_file(here / "run/discarded.jsonl").find(R"("loss": null)") != std::string::npos);
  here.check_equals_unbroken(4);
}

TEST_CASE("a changed setting outlasts a kill before the next checkpoint", "[.faults]") {
  const Ordeal here;
  REQUIRE(here.run("--steps 2").status == 0);
  REQUIRE(here.run("--steps 5 --lr 0.001", "kill fwrite step- 1").status != 0);
  CHECK(here.run("").says("--lr changes from 0.0004 to 0.001"));
  CHECK(here.log("run").size() == 5);
}

TEST_CASE("a branch needs its parent only until its first step", "[.faults]") {
  const Ordeal here;
  REQUIRE(here.train("parent", here.flags + "--steps 2").status == 0);
  const std::string branch =
      "--steps 9 --resume-checkpoint " + here / "parent/checkpoints/" + step_file(2);
  REQUIRE(here.run(branch, "kill fwrite metrics 1").status != 0);
  fs::remove_all(here / "parent");
  CHECK(here.run(branch).says("continuing after step 2"));
  CHECK(fs::exists(here.checkpoint(9)));
}

}  // namespace
}  // namespace dither::test
