// --kernels auto, as it works on a GPU. It needs gpusim as a Hopper card under another name, so it
// runs only when its tag is named.
#include "test/support/workspace.h"
#include "tools/tuning/job.h"

namespace dither::test {
namespace {

struct Machine : Workspace {
  Machine() { fs::copy_file(program_folder() / "dither", program()); }

  std::string program() const { return *this / "dither"; }
  Outcome run(const std::string& words) const {
    Outcome outcome = shell(
        fmt::format("DITHER_CACHE='{}' '{}' {} --device cuda", *this / "cache", program(), words));
    UNSCOPED_INFO(outcome.output);
    return outcome;
  }

  // Overwrites an instruction of a kernel's PTX, which is what gpusim runs.
  void plant(const std::string& kernel, const std::string& instruction, std::string instead) const {
    std::string bytes = read_file(program());
    instead.resize(instruction.size(), ' ');
    int planted = 0;
    for (std::size_t at = 0; (at = bytes.find("\n.entry ", at + 1)) != std::string::npos;) {
      if (bytes.find(kernel, at) > bytes.find('(', at)) continue;
      bytes.replace(bytes.find(instruction, at), instruction.size(), instead);
      ++planted;
    }
    REQUIRE(planted > 0);
    std::ofstream(program(), std::ios::binary) << bytes;
  }

  fs::path cache_file(bool training) const {
    for (const auto& file : fs::directory_iterator(*this / "cache")) {
      if (Json::parse(read_file(file))["key"]["job"]["training"] == training) return file;
    }
    return "";
  }
};

TEST_CASE("a variant that is wrong, traps or hangs is left out", "[.tuning]") {
  const Machine machine;
  machine.plant("NormaliseAndRotate", "rsqrt.approx.f32", "sqrt.approx.f32");
  machine.plant("8Activate", "fence.mbarrier_init.release.cluster;", "trap;");
  machine.plant("AddAndNormalise", "fence.mbarrier_init.release.cluster;", "Forever: bra Forever;");
  const std::string words =
      "bench sample --heads 1 --head-dim 64 --layers 1 --image-size 32 --batch-size 1 --repeats 1 "
      "--sample-steps 1 --max-memory 0.02 --kernel-timeout 10 --out " +
      machine / "figures.json";
  const Outcome first = machine.run(words);
  REQUIRE(first.status == 0);
  for (const char* schedule : {"turns", "wide"}) {
    CHECK(first.says(
        fmt::format("'hopper {}' is left out for qk_rope 4x64 -> 192, as it is wrong", schedule)));
    CHECK(first.says(fmt::format(
        "'hopper {}' is left out for swiglu 4x64 -> 512, as it ends in an error", schedule)));
  }
  CHECK(first.says(
      "'hopper whole rows' is left out for residual 4x64 -> 64, as it does not end in 10 s"));
  const Verdicts verdicts = Figures::parse(read_file(machine.cache_file(false)))["verdicts"];
  CHECK(std::ranges::count(verdicts, false, &Verdict::right) == 6);
  CHECK(find_verdict(verdicts, "residual 4x256 -> 64", "hopper wide")->right());

  const Outcome again = machine.run(words);
  CHECK((again.status == 0 && again.says("as tried before") && again.says("left out for swiglu")));
}

// Makes the variants whose names start with `prefix` the fastest.
void favour(const fs::path& file, const std::string& prefix) {
  Figures cache = Figures::parse(read_file(file));
  for (Figures& verdict : cache["verdicts"]) {
    verdict["ms"] = verdict["variant"].get<std::string>().starts_with(prefix) ? 1 : 2;
  }
  write_file(file, cache.dump());
}

TEST_CASE("rank 0 chooses for all, and a continued run keeps its kernels", "[.tuning]") {
  const Machine machine;
  const auto train = [&](const std::string& run, int steps) {
    Outcome outcome = machine.run(
        "train " + machine.words(run, fmt::format("--gpus 2 --batch-size 2 --steps {}", steps)));
    REQUIRE(outcome.status == 0);
    return outcome;
  };
  const Outcome first = train("first", 1);
  CHECK((first.says("variants were tried") && !first.says("left out")));
  const fs::path cache = machine.cache_file(true);

  favour(cache, "hopper");
  CHECK(!train("unbroken", 3).says("variants were tried"));
  train("broken", 2);
  favour(cache, "cublaslt");
  train("broken", 3);
  train("other", 3);
  CHECK(machine.same_tensors("unbroken/model.safetensors", "broken/model.safetensors"));
  CHECK(!machine.same_tensors("unbroken/model.safetensors", "other/model.safetensors"));

  Figures failed = Figures::parse(read_file(cache));
  for (Figures& verdict : failed["verdicts"]) {
    if (verdict["variant"] == "hopper") verdict["outcome"] = "crashes";
  }
  write_file(cache, failed.dump());
  CHECK(train("broken", 4)
            .says("the run has used 'hopper' for attention 9x192 -> 64, which has not"));
}

TEST_CASE("the fastest variant that is right is taken", "[host]") {
  const KernelChoices kernels = fastest({{"a", "slow", "ok", 3},
                                         {"a", "fast", "ok", 2},
                                         {"a", "wrong", "is wrong", 1},
                                         {"b", "hangs", "does not end"}});
  CHECK(kernels.named == std::map<std::string, std::string>{{"a", "fast"}});
  CHECK(kernels.family == Family::portable);
}

}  // namespace
}  // namespace dither::test
