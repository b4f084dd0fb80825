#include "models/sampler.h"

#include "engine/launches.h"
#include "models/patchify.h"
#include "models/validation_loss.h"
#include "test/support/rig.h"
#include "test/support/scratch.h"
#include "tools/training/trainer.h"

namespace dither::test {
namespace {

constexpr DitConfig kModel{.heads = 1,
                           .head_dim = 64,
                           .layers = 1,
                           .image_size = 14,
                           .patch_size = 7,
                           .classes = 3,
                           .label_dropout = 0.25};
constexpr Index kValues = Index{3} * 14 * 14;

// Of one image.
std::vector<float> predict(const Dit& model, const Array& x, double t, int label) {
  const PatchGrid grid = kModel.grid();
  const Tensor state = Tensor::persistent(DType::f32, grid.shape(1));
  const Tensor labels = Tensor::persistent(DType::i32, {});
  device().upload(state, to_patches(std::vector<float>(x.values.begin(), x.values.end()), grid));
  device().upload(labels, std::vector{label});
  Program program(device().backend());
  Tape tape(program, Mode::inference);
  const Tensor input = program.activation(state.shape());
  copy(program, state, input);
  copy(program, model.forward(tape.constant(input), put(Array({}, t), DType::f32), labels).value(),
       state);
  const Executor executor(device(), std::move(program));
  executor.run();
  return to_images(device().download<float>(state), grid);
}

TEST_CASE("Heun's method and guidance follow their formulas", "[models]") {
  const Solver solver =
      GENERATE(Solver{.heun = true}, Solver{false, 2.5, 0.25, 0.75}, Solver{true, 2.5, 0, 0.5});
  const Dit model(kModel, device().backend());
  model.parameters().initialise(device(), 0, Parameters::Zeros::replace);
  const auto velocity = [&](const Array& x, double t) {
    const bool guided = solver.heun ? t == 0 || t == 0.25 : t == 0.5;
    const double scale = guided ? solver.guidance : 1;
    const std::vector<float> with = predict(model, x, t, 1);
    const std::vector<float> without = scale == 1 ? with : predict(model, x, t, 3);
    return tabulate(x, [&](Index, Index, Index i) {
      return (without[i] + scale * (with[i] - without[i]) - x.values[i]) / (1 - t);
    });
  };
  const auto moved = [](const Array& x, const Array& v, double length) {
    return tabulate(x, [&](Index, Index, Index i) { return x.values[i] + length * v.values[i]; });
  };
  const Array noise = normals({1, 1, kValues}, 1, DType::f32);
  Array x = noise;
  for (const double t : {0.0, 0.25, 0.5, 0.75}) {
    const Array v = velocity(x, t);
    x = solver.heun && t < 0.75
            ? moved(moved(x, v, 0.125), velocity(moved(x, v, 0.25), t + 0.25), 0.125)
            : moved(x, v, 0.25);
  }
  for (double& value : x.values) value = std::clamp((value + 1) / 2, 0.0, 1.0);

  const std::vector<float> image =
      Sampler(device(), model, 2, {.reuse_memory = false}, {}, solver)
          .sample(std::vector<float>(noise.values.begin(), noise.values.end()), std::vector{1}, 4);
  Array got = x;
  got.values.assign(image.begin(), image.end());
  // In bf16, a state that differs in its last bit can round to another input.
  CHECK(relative_error(got, x) < (on_cuda() ? 0x1p-5 : 1e-4));
}

TEST_CASE("label dropout takes its share of the labels, by the seed", "[host]") {
  const std::unique_ptr<Device> cpu = open_cpu();
  const Dit model(kModel, Backend::cpu);
  Inbox inbox;
  const FlowLoss loss(model, 4000, 0, inbox);
  const auto staged = [&](Index step) {
    std::span<std::int32_t> labels;
    loss.stage(*cpu, step, [&](const FlowBatch& batch) {
      std::ranges::fill(labels = batch.labels, 2);
      draw_times_and_flips(batch, 0, step);
    });
    return std::vector(labels.begin(), labels.end());
  };
  const std::vector<std::int32_t> labels = staged(1);
  const Index dropped = std::ranges::count(labels, 3);
  CHECK(std::abs(dropped - 1000) < 82);  // three deviations
  CHECK(std::ranges::count(labels, 2) == 4000 - dropped);
  CHECK((staged(1) == labels));
  CHECK((staged(2) != labels));
}

TEST_CASE("an image's validation loss is the objective, in any batch", "[models]") {
  const Dit model(kModel, device().backend());
  std::vector<std::uint8_t> images(3 * kValues);
  for (int i = 0; i < 3; ++i) to_planes(pattern(14, 14, i), &images[i * kValues]);
  const ValidationLoss all(device(), model, 4, 7, {.reuse_memory = false});

  model.parameters().initialise(device(), 0);  // predicts zeros
  double squares = 0;
  for (Index i = 0; i < kValues; ++i) squares += std::pow(images[i] / 127.5 - 1, 2);
  const double noise = std::max(1.0 - draw_time(7, 10, -1), 0.05);
  const double expected = squares / kValues / (noise * noise);
  CHECK(std::abs(all.losses(images, {0, 1, 2}, {10, 11, 12})[0] / expected - 1) < 1e-5);

  model.parameters().initialise(device(), 0, Parameters::Zeros::replace);
  const float together = all.losses(images, {0, 1, 2}, {10, 11, 12})[2];
  const std::vector<std::uint8_t> last(images.end() - kValues, images.end());
  const ValidationLoss one(device(), model, 1, 7);
  CHECK(std::abs(one.losses(last, {2}, {12})[0] / together - 1) < (on_cuda() ? 0x1p-8 : 1e-6));
  CHECK(one.losses(last, {1}, {12}) != one.losses(last, {2}, {12}));
}

}  // namespace
}  // namespace dither::test
