#include <algorithm>

#include "models/sampler.h"
#include "test/support/variants.h"
#include "tools/training/trainer.h"

namespace dither::test {
namespace {

TEST_CASE("the presets have their published sizes", "[host]") {
  CHECK(Dit({.heads = 2}, Backend::cuda).parameters().count() == 30'730'240);
  CHECK(Dit({.heads = 4}, Backend::cuda).parameters().count() == 116'805'632);
  CHECK(Dit({}, Backend::cuda).parameters().count() == 464'723'968);
}

TEST_CASE("times are logit-normal, and half of the images are flipped", "[host]") {
  constexpr int kCount = 40'000;
  std::vector<float> t(kCount);
  std::vector<std::uint8_t> flips(kCount);
  draw_times_and_flips({.t = t, .flips = flips}, 1, 2);
  double mean = 0;
  double variance = 0;
  for (const double value : t) {
    const double logit = std::log(value / (1 - value));
    mean += logit / kCount;
    variance += std::pow(logit + 0.8, 2) / kCount;
  }
  // Four standard errors each.
  CHECK(std::abs(mean + 0.8) < 0.016);
  CHECK(std::abs(variance - 0.64) < 0.018);
  CHECK(std::abs(std::count(flips.begin(), flips.end(), 1) - kCount / 2) < 400);
}

TEST_CASE("weights start as the recipe says, with zeros in their padding", "[models]") {
  const Dit model({.heads = 1, .layers = 1, .image_size = 14, .patch_size = 7, .classes = 99},
                  device().backend());
  model.parameters().initialise(device(), 0);
  for (const Weight& weight : model.parameters().weights()) {
    CAPTURE(weight.name);
    const Array values = fetch(weight.master);
    double inside = 0;
    double outside = 0;
    each_place(values, [&](Index, Index r, Index c) {
      (r < weight.rows && c < weight.cols ? inside : outside) += std::pow(values(0, r, c), 2);
    });
    const auto rows = static_cast<double>(weight.rows);
    const double expected = weight.name == "final_layer.linear.weight" ? 0
                            : weight.name == "class_embedder.weight"   ? rows * 128
                                                                       : rows;
    CHECK(std::abs(inside - expected) <= 0.05 * expected);
    CHECK(outside == 0);
    check_rounded_once(weight.compute, values, 0);
  }
}

StepSettings small_settings() {
  return {.model = {.heads = 1,
                    .head_dim = 64,
                    .layers = 2,
                    .image_size = 21,
                    .patch_size = 7,
                    .classes = 3},
          .optimizer = {.muon = true},
          .batch_size = 5};
}

struct Trace {
  std::vector<float> figures, weights;
};

Trace train(Device& where, StepSettings settings) {
  // Only the dither program can try kernels, so the family is named.
  if (where.backend() == Backend::cuda) {
    using Kernels = DeviceSettings::Kernels;
    settings.device.kernels =
        family_under_test() == Family::hopper ? Kernels::hopper : Kernels::portable;
  }
  Trainer trainer(where, settings);
  trainer.model().parameters().initialise(where, 0);
  Trace trace;
  for (Index step = 1; step <= 4; ++step) {
    trainer.send_batch(step, [&](const FlowBatch& batch) {
      for (std::size_t i = 0; i < batch.images.size(); ++i) batch.images[i] = i * i / 50 + step;
      for (int i = 0; i < std::ssize(batch.labels); ++i) batch.labels[i] = i % 3;
      draw_times_and_flips(batch, 0, step);
    });
    trainer.start_step();
    const StepResult result = trainer.finish_step();
    trace.figures.insert(trace.figures.end(), {result.loss, result.gradient_norm});
  }
  trace.weights = where.download<float>(trainer.model().parameters().masters());
  return trace;
}

TEST_CASE("a DiT step has the same bits without graphs and memory reuse", "[models]") {
  StepSettings settings = small_settings();
  settings.micro_batch = 3;
  const Trace fast = train(device(), settings);
  settings.device.executor = {.graphs = false, .reuse_memory = false};
  const Trace plain = train(device(), settings);
  CHECK(fast.figures == plain.figures);
  CHECK((fast.weights == plain.weights));
}

TEST_CASE("one seed gives one run, on any device and in any micro-batches", "[models]") {
  StepSettings settings = small_settings();
  settings.model.layer_norm = GENERATE(true, false);
  const Trace expected = train(*open_cpu(), settings);
  settings.micro_batch = 2;
  const Trace got = train(device(), settings);
  for (std::size_t i = 0; i < got.figures.size(); ++i) {
    CHECK(std::abs(got.figures[i] / expected.figures[i] - 1) < (on_cuda() ? 0x1p-8 : 1e-5));
  }
  settings.model.layer_norm = !settings.model.layer_norm;
  CHECK(train(device(), settings).figures != got.figures);
}

TEST_CASE("the sampler's last step lands on the prediction", "[models]") {
  // A new model predicts zeros, which is mid grey.
  const Dit model(small_settings().model, device().backend());
  model.parameters().initialise(device(), 0);
  const Array noise = normals({2, 3, Index{21} * 21}, 1, DType::f32);
  const std::vector<std::int32_t> labels{2, 0};
  const std::vector<float> images =
      Sampler(device(), model, 3)
          .sample(std::vector<float>(noise.values.begin(), noise.values.end()), labels, 3);
  CHECK((images == std::vector<float>(noise.values.size(), 0.5F)));
}

}  // namespace
}  // namespace dither::test
