#include "models/flow.h"

#include <algorithm>
#include <array>

#include "engine/launches.h"
#include "kernels/core/random.h"
#include "kernels/patches/patches.h"

namespace dither {
namespace {

constexpr float kTimeLogitMean = -0.8F;
constexpr float kTimeLogitDeviation = 0.8F;
constexpr double kLeastNoise = 0.05;

// The first decides an image's flip, and the second whether it loses its label.
Words coins(std::uint64_t seed, Index step, Index image) {
  return Random{seed, Purpose::flip, step, image}.words(0);
}

}  // namespace

float draw_time(std::uint64_t seed, Index step, Index image) {
  std::array<float, 4> normals;
  Random{seed, Purpose::time, step, image}.four_normals(0, normals.data());
  return 1 / (1 + std::exp(-(kTimeLogitMean + kTimeLogitDeviation * normals[0])));
}

float loss_weight(float t, Index values) {
  const double noise = std::max(1.0 - t, kLeastNoise);
  return static_cast<float>(1 / (noise * noise * static_cast<double>(values)));
}

void draw_times_and_flips(const FlowBatch& batch, std::uint64_t seed, Index step) {
  for (Index image = 0; image < std::ssize(batch.t); ++image) {
    batch.t[image] = draw_time(seed, step, batch.first + image);
    batch.flips[image] = coins(seed, step, batch.first + image).a % 2;
  }
}

FlowLoss::FlowLoss(const Dit& model, Index batch_size, std::uint64_t seed, Inbox& inbox)
    : model_(model),
      batch_size_(batch_size),
      share_(model.parameters().ranks().share_of(batch_size)),
      seed_(seed),
      inbox_(inbox),
      // A tensor cannot be empty, even on a rank with no image.
      images_(inbox.add(
          DType::u8, {std::max<Index>(share_.count, 1), 1, model.config().grid().image_values()})),
      labels_(inbox.add(DType::i32, {images_.batch})),
      t_(inbox.add(DType::f32, {images_.batch})),
      flips_(inbox.add(DType::u8, {images_.batch})),
      weights_(inbox.add(DType::f32, {images_.batch})),
      step_(inbox.add(DType::i64, {})) {}

void FlowLoss::trace(Program& program, Index images, Index micro_batch, const Tensor& loss,
                     const FlowProbes& probes) const {
  const PatchGrid grid = model_.config().grid();
  const Tensor losses = Tensor::temporary(DType::f32, {images});
  Tape tape(program);
  tape.micro_batches(images, micro_batch, [&](Index first, Index count) {
    const auto part = [=](const Tensor& whole) { return whole.batches(first, count); };
    const Tensor noised = program.activation(grid.shape(count));
    const Tensor clean = Tensor::temporary(DType::f32, grid.shape(count));
    program.add([=, *this](Binder& b) {
      return kernels::NoisedPatches{.images = b.read(part(images_)),
                                    .flips = b.read(part(flips_)),
                                    .t = b.read(part(t_)),
                                    .step = b.read(step_),
                                    .noise = b.read(part(probes.noise)),
                                    .noised = b.write(noised),
                                    .clean = b.write(clean),
                                    .grid = grid,
                                    .seed = seed_,
                                    .first_image = share_.first + first};
    });
    const Var prediction = model_.forward(tape.constant(noised), part(t_), part(labels_));
    if (probes.prediction) copy(program, prediction.value(), part(probes.prediction));
    squared_error(prediction, clean, part(weights_), part(losses));
  });
  sum_rows(program, losses.reshaped({1, 1, losses.batch}), loss);
}

void FlowLoss::stage(Device& device, Index step,
                     const std::function<void(const FlowBatch&)>& fill) const {
  if (share_.count == 0) return;
  const FlowBatch batch{share_.first, inbox_.stage<std::uint8_t>(device, images_),
                        inbox_.stage<std::int32_t>(device, labels_),
                        inbox_.stage<float>(device, t_),
                        inbox_.stage<std::uint8_t>(device, flips_)};
  fill(batch);
  const DitConfig& config = model_.config();
  for (Index i = 0; i < share_.count; ++i) {
    config.require_label(batch.labels[i]);
    if (to_uniform(coins(seed_, step, share_.first + i).b) < config.label_dropout)
      batch.labels[i] = static_cast<std::int32_t>(config.classes);
  }

  inbox_.stage<Index>(device, step_)[0] = step;
  const std::span<float> weights = inbox_.stage<float>(device, weights_);
  for (std::size_t i = 0; i < weights.size(); ++i)
    weights[i] = loss_weight(batch.t[i], batch_size_ * images_.cols);
}

}  // namespace dither
