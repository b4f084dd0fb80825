// What the benchmarks report, and how their figures hang together. No test here bounds a time.
#include <set>

#include "engine/launches.h"
#include "models/sampler.h"
#include "test/support/scratch.h"
#include "test/support/variants.h"
#include "tools/measure/polar.h"
#include "tools/training/training_step.h"
#include "tools/trials/agreement.h"
#include "tools/trials/timing.h"

namespace dither::test {
namespace {

// The limit also keeps the ceilings' operands small.
Figures bench(const std::string& subject, const std::string& words) {
  const Outcome outcome = dither("bench " + subject,
                                 "--heads 1 --layers 1 --image-size 32 --classes 10 --batch-size 2 "
                                 "--repeats 3 --max-memory 0.02 --json 2>/dev/null " +
                                     words);
  REQUIRE(outcome.status == 0);
  Figures figures = Figures::parse(outcome.output);
  CHECK(figures["product_ceiling_tflops"] > 0);
  CHECK(figures["copy_ceiling_gb_per_second"] > 0);
  CHECK(figures.contains("warning") == (figures["device"] == "gpusim"));
  return figures;
}

bool near(double got, double expected) {
  return std::abs(got - expected) <= 1e-9 * std::abs(expected);
}

TEST_CASE("bench step times the step and every launch of its plan", "[bench]") {
  const Scratch scratch;
  const Figures figures =
      bench("step", "--muon --kernels portable --trace " + scratch / "trace.json" + " --out " +
                        scratch / "out.json");
  CHECK(figures["least_ms"] <= figures["step_ms"]);
  CHECK(figures["step_ms"] <= figures["most_ms"]);
  CHECK(figures["step_ms"] > figures["gradients_ms"]);
  CHECK(figures["update_ms"] > 0);
  CHECK(near(figures["images_per_second"], 2000 / figures["step_ms"].get<double>()));
  CHECK(Figures::parse(read_file(scratch / "out.json")) == figures);

  const Figures plan = Figures::parse(dither("plan",
                                             "--heads 1 --layers 1 --image-size 32 --classes 10 "
                                             "--batch-size 2 --muon --kernels portable --json")
                                          .output);
  CHECK(plan["memory_bytes"] == figures["planned_memory_bytes"]);
  CHECK(near(figures["tflops_per_second"].get<double>() * figures["step_ms"].get<double>() * 1e9,
             plan["flops"]));
  const Figures trace = Figures::parse(read_file(scratch / "trace.json"));
  std::size_t launches = 0;
  double end = 0;
  for (const Figures& event : trace["traceEvents"]) {
    if (event["cat"] != "launch") continue;
    REQUIRE(event["name"] == plan["launches"][launches++]["name"]);
    REQUIRE(near(event["ts"], end));
    end += event["dur"].get<double>();
  }
  CHECK(launches == plan["launches"].size());
}

TEST_CASE("bench optimizer sets three optimizers side by side", "[bench]") {
  const Figures figures =
      bench("optimizer", "--head-dim 64 --widths 64,128 --batch-sizes 1,3 --shapes 2x20x100");
  const Figures& updates = figures["updates"];
  REQUIRE(updates.size() == 9);
  const Figures &adam = updates[6], &plain = updates[7], &gram = updates[8];
  CHECK(adam["weights"] == "2x20x100");
  CHECK(adam["state_memory_bytes"] == 2 * 4 * (2 * 32 * 112));
  CHECK(gram["state_memory_bytes"] == 4 * (2 * 32 * 112));
  CHECK((adam["newton_schulz_ms"].is_null() && adam["polar_distance"].is_null()));
  for (const Figures& muon : {plain, gram}) {
    for (const char* part : {"momentum_ms", "newton_schulz_ms", "apply_ms"}) CHECK(muon[part] > 0);
    // Five steps leave singular values within 15% of 1.
    CHECK(muon["polar_distance"] > 0.01);
    CHECK(muon["polar_distance"] < 0.15);
  }
  CHECK(gram["flops"] < plain["flops"]);
  if (on_cuda()) {
    const Figures own =
        bench("optimizer", "--shapes 20x100 --kernels ampere")["muon_gram_variants"];
    CHECK(own.at(0)["variant"] == "ampere");
    CHECK(own.at(0)["launches"] < gram["launches"]);
  }

  REQUIRE(figures["steps"].size() == 12);
  const Figures& last = figures["steps"].back();
  const double adam_step =
      last["gradients_ms"].get<double>() + updates[3]["update_ms"].get<double>();
  CHECK(near(last["overhead"].get<double>() + 1, last["step_ms"].get<double>() / adam_step));
  CHECK(near(last["update_share"].get<double>() * last["step_ms"].get<double>(),
             updates[5]["update_ms"]));
}

TEST_CASE("bench kernels and bench sample set times beside floors", "[bench]") {
  const Figures kernels = bench("kernels", "--only attention")["kernels"];
  CHECK(kernels[0]["name"] == "attention");
  CHECK(kernels[1]["name"] == "attention_backward");
  for (const Figures& row : kernels)
    CHECK(near(row["floor_share"].get<double>() * row["ms"].get<double>(), row["floor_ms"]));

  const Figures sample = bench("sample", "--sample-steps 4");
  CHECK(near(sample["batch_ms"], 4 * sample["euler_step_ms"].get<double>()));
  CHECK(sample["euler_step_floor_ms"] > 0);
}

TEST_CASE("check passes on CUDA, and is refused on the CPU", "[bench]") {
  const Outcome outcome = dither("check", "--heads 1 --layers 1 --image-size 32 --batch-size 2");
  CAPTURE(outcome.output);
  CHECK(outcome.status == (on_cuda() ? 0 : 1));
  CHECK(outcome.says(on_cuda() ? "model   attention" : "needs a GPU"));
}

TEST_CASE("one wrong row fails a check", "[bench]") {
  const bool faulty = GENERATE(false, true);
  int traced = 0;
  const Case planted{"planted", [&](Trial& trial) {
                       const Tensor source = trial.random({5000, 1, 64}, DType::f32);
                       const Tensor target = trial.program().activation(source.shape());
                       copy(trial.program(), source, target);
                       if (traced++ == 0 && faulty)
                         copy(trial.program(), source.batches(7, 1), target.batches(8, 1));
                       trial.result("y", target, 0x1p-8);
                     }};
  CHECK(agreement(device(), *open_cpu(), planted, {{}})[0]["verdict"] == (faulty ? "WRONG" : "ok"));
}

TEST_CASE("every kernel of training and sampling has a case", "[bench]") {
  const StepSettings settings{.model = {.heads = 1, .layers = 1, .image_size = 32},
                              .optimizer = {.muon = true},
                              .batch_size = 2};
  TrainingStep step(settings, device().backend());
  step.kernels = {GENERATE(from_range(std::vector{Family::portable, family_under_test()}))};
  const Sampler sampler(device(), step.model, 2, {}, step.kernels);
  std::set<std::string> unchecked;
  for (const Program& program : {step.trace(1), sampler.executor().program()}) {
    for (const Launch& launch : program.launches()) unchecked.insert(launch.name + launch.source);
  }
  for (const Case& one : cases(settings.model, 2)) {
    for (const KernelChoices& kernels : {KernelChoices{}, step.kernels}) {
      const Trial trial(device(), one.recipe, kernels);
      for (const Launch& launch : trial.launches()) unchecked.erase(launch.name + launch.source);
    }
  }
  CAPTURE(unchecked);
  CHECK(unchecked.empty());
}

TEST_CASE("timings give the median and the extremes", "[host]") {
  Timings timings;
  for (const double time : {9, 1, 4}) timings.add(time);
  CHECK(timings.median() == 4);
  timings.add(2);
  CHECK(std::tuple(timings.least(), timings.median(), timings.most()) == std::tuple(1.0, 3.0, 9.0));
}

TEST_CASE("the polar factor of a scaled rotation is the rotation", "[host]") {
  const auto matches = [](const std::vector<double>& got, const std::vector<double>& right) {
    return std::ranges::equal(got, right,
                              [](double a, double b) { return std::abs(a - b) < 1e-14; });
  };
  CHECK(matches(polar_factor({3, 0, 4, -40, 0, 30}, 2, 3), {0.6, 0, 0.8, -0.8, 0, 0.6}));
  CHECK(matches(polar_factor({3, -40, 0, 0, 4, 30}, 3, 2), {0.6, -0.8, 0, 0, 0.8, 0.6}));
}

TEST_CASE("figures become tables, with units by their keys", "[host]") {
  const Figures figures = Figures::parse(R"({"mfu": 0.5, "rows": [
      {"name": "a", "bytes": 1500000, "memory_bytes": 2048, "flops": 0, "ms": 12345.6},
      {"name": "long", "bytes": 12, "memory_bytes": null, "flops": 2e12, "ms": 0.123456}]})");
  CHECK(to_text(figures) ==
        "rows\n"
        "  name   bytes  memory_bytes  flops      ms\n"
        "  a     1.5 MB         2 KiB      0   12346\n"
        "  long    12 B             -    2 T  0.1235\n"
        "\n"
        "mfu                          50.0%\n");
}

TEST_CASE("a mistake in a benchmark's flags is named", "[host]") {
  using Mistake = std::pair<std::string, std::string>;
  const Mistake mistake = GENERATE(
      Mistake{"optimizer --widths 100", "not a multiple of --head-dim 128"},
      Mistake{"optimizer --batch-sizes 4,,8", "--batch-sizes takes a whole number"},
      Mistake{"optimizer --shapes 64", "two or three sides"},
      Mistake{"optimizer --shapes 999x65536x65536 --max-memory 0.02", "GiB of memory are needed"},
      Mistake{"step --kernels hopper --max-memory 0.02", "needs compute capability 9.0"},
      Mistake{"step --beta2 1", "--beta2 takes a number from 0 to below 1"},
      Mistake{"step --ema-decay 0.9,0.9", "has 0.9 twice"},
      Mistake{"step --ns-coefficients 3,-4", "three numbers for each step"},
      Mistake{"step --ns-coefficients 3,4,2 --max-memory 0.02", "a singular value grows to"},
      Mistake{"step --clip-norm 0 --max-memory 0.02", "would leave no gradient"},
      Mistake{"step --out nowhere/x.json", "nowhere"},
      Mistake{"kernels --only nothing", "there are: attention, "});
  const Outcome outcome = dither("bench " + mistake.first, "");
  CHECK(outcome.status == 1);
  CHECK(outcome.says(mistake.second));
}

}  // namespace
}  // namespace dither::test
