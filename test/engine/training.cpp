// The engine on its own: nothing here knows of the DiT.
#include <algorithm>
#include <functional>

#include "engine/executor.h"
#include "engine/launches.h"
#include "engine/ops/ops.h"
#include "optim/optimizer.h"
#include "test/support/rig.h"

namespace dither::test {
namespace {

struct Outcome {
  std::vector<float> losses, weights;
};

// A three-layer perceptron learns y = sin(x) + x_next, from a fresh batch each step.
Outcome train_mlp(int steps, Index micro_batch, ExecutorOptions options, bool muon = true) {
  constexpr Shape kBatch{50, 1, 16};
  Parameters parameters(device().backend());
  const Weight first = parameters.add("first", {64, 16, Role::edge});
  const Weight middle = parameters.add("middle", {96, 64, Role::core});
  const Weight last = parameters.add("last", {16, 96, Role::edge});

  Inbox inbox;
  Outbox loss(1);
  const Tensor x = inbox.add(DType::f32, kBatch);
  const Tensor y = inbox.add(DType::f32, kBatch);
  const Tensor shares = put(Array({kBatch.batch}, 1.0 / 800), DType::f32);
  const Tensor losses = Tensor::temporary(DType::f32, {kBatch.batch});
  const Optimizer optimizer(parameters, {.adam_rate = 5e-3, .muon = muon}, inbox);

  Program program(device().backend());
  Tape tape(program);
  tape.micro_batches(kBatch.batch, micro_batch, [&](Index start, Index count) {
    const Tensor input = program.activation({count, 1, kBatch.cols});
    copy(program, x.batches(start, count), input);
    const Var guess = linear(silu(linear(silu(linear(tape.constant(input), first)), middle)), last);
    squared_error(guess, y.batches(start, count), shares.batches(start, count),
                  losses.batches(start, count));
  });
  sum_rows(program, losses.reshaped({1, 1, kBatch.batch}), loss.tensor());
  program.next_phase("update");
  optimizer.trace(program);

  const Executor executor(device(), std::move(program), options);
  parameters.initialise(device(), 1);
  Outcome outcome;
  for (int step = 1; step <= steps; ++step) {
    const Array batch = normals(kBatch, step);
    const std::span<float> inputs = inbox.stage<float>(device(), x);
    const std::span<float> targets = inbox.stage<float>(device(), y);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      inputs[i] = static_cast<float>(batch.values[i]);
      targets[i] = static_cast<float>(std::sin(batch.values[i]) + batch.values[i ^ 1]);
    }
    optimizer.stage(device(), step);
    inbox.send(device());
    executor.run();
    loss.post(device());
    while (loss.pending() > (step < steps ? 1 : 0)) outcome.losses.push_back(loss.collect()[0]);
  }
  outcome.weights = device().download<float>(parameters.masters());
  return outcome;
}

TEST_CASE("an MLP learns", "[engine]") {
  const Outcome outcome = train_mlp(200, 50, {}, GENERATE(false, true));
  CHECK(outcome.losses.front() > 1);
  CHECK(outcome.losses.back() < 0.12);
}

TEST_CASE("graphs and memory reuse change no bit", "[engine]") {
  const Outcome plain = train_mlp(6, 16, {.graphs = false, .reuse_memory = false});
  const Outcome other = train_mlp(6, 16, {GENERATE(false, true), GENERATE(false, true)});
  CHECK(other.losses == plain.losses);
  CHECK((other.weights == plain.weights));
}

TEST_CASE("micro-batches change only the rounding", "[engine]") {
  const Outcome whole = train_mlp(6, 50, {});
  const Outcome split = train_mlp(6, GENERATE(1, 16), {});
  for (std::size_t i = 0; i < whole.losses.size(); ++i) {
    CHECK(std::abs(split.losses[i] / whole.losses[i] - 1) < (on_cuda() ? 1e-3 : 1e-5));
  }
}

// Values that are read twice, whole and in chunks, and a chunk that is never read.
Var tangle(Tape& tape, const Tensor& input, const Weight& in, const Weight& shared) {
  const Var h = linear(tape.constant(input), in);  // [3, 1, 64]
  const auto [a, b, c, unused] = chunk<4>(h);
  const Var many = with_many_readers(silu(a));
  const auto [d, e] = chunk<2>(swiglu(h));
  Residual x(linear(linear(many, shared), shared), {});
  x.add_gated(many, x.ada_norm(b, b));
  x.add_gated(silu(many), x.ada_norm(c, d));
  return x.ada_norm(e, a);
}

TEST_CASE("the tape's gradients agree with finite differences", "[engine]") {
  const Shape shape{3, 1, 16};
  const auto run = [&](Device& where, const std::vector<float>& nudge) {
    Parameters parameters(where.backend());
    const Weight in = parameters.add("in", {64, 16});
    const Weight shared = parameters.add("shared", {16, 16});
    const auto constant = [](const Array& array) {
      return Tensor::constant(
          array, [=] { return std::vector<float>(array.values.begin(), array.values.end()); });
    };
    Program program(where.backend());
    Tape tape(program);
    const Tensor input = program.activation(shape);
    copy(program, constant(normals(shape, 1)), input);
    const Tensor losses = Tensor::persistent(DType::f32, {3});
    squared_error(tangle(tape, input, in, shared), constant(normals(shape, 2)),
                  constant(Array({3}, 1)), losses);
    tape.backward();

    const Executor executor(where, std::move(program));
    parameters.initialise(where, 3);
    if (!nudge.empty()) {
      std::vector<float> weights = where.download<float>(parameters.masters());
      std::transform(weights.begin(), weights.end(), nudge.begin(), weights.begin(), std::plus{});
      where.upload(parameters.masters(), weights);
    }
    executor.run();
    const std::vector<float> parts = where.download<float>(losses);
    return std::pair{double{parts[0]} + parts[1] + parts[2],
                     where.download<float>(parameters.gradients())};
  };

  // The differences are always taken on the CPU, as bf16 is too coarse for them.
  const std::unique_ptr<Device> cpu = open_cpu();
  const std::vector<float> gradient = run(device(), {}).second;
  Array got({1, 1, std::ssize(gradient)}), expected(got);
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    constexpr float kNudge = 2e-3F;
    std::vector<float> up(gradient.size()), down(gradient.size());
    up[i] = kNudge;
    down[i] = -kNudge;
    got.values[i] = gradient[i];
    expected.values[i] = (run(*cpu, up).first - run(*cpu, down).first) / (2 * kNudge);
  }
  CHECK(relative_error(got, expected) < (on_cuda() ? 0.03 : 2e-3));
}

}  // namespace
}  // namespace dither::test
