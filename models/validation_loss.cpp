#include "models/validation_loss.h"

#include "kernels/patches/patches.h"
#include "models/flow.h"

namespace dither {
namespace {

// An image's number takes the place of the step. No batch has this place, so no training step has
// the same draws.
constexpr Index kPlaceInBatch = -1;

}  // namespace

ValidationLoss::ValidationLoss(Device& device, const Dit& model, Index batch_size,
                               std::uint64_t seed, ExecutorOptions options,
                               const KernelChoices& kernels)
    : device_(device),
      model_(model),
      seed_(seed),
      images_(Tensor::persistent(DType::u8, {batch_size, 1, model.config().grid().image_values()})),
      labels_(Tensor::persistent(DType::i32, {batch_size})),
      numbers_(Tensor::persistent(DType::i64, {batch_size})),
      t_(Tensor::persistent(DType::f32, {batch_size})),
      weights_(Tensor::persistent(DType::f32, {batch_size})),
      losses_(Tensor::persistent(DType::f32, {batch_size})),
      executor_(device, trace(kernels), options) {}

Program ValidationLoss::trace(const KernelChoices& kernels) const {
  Program program(device_.backend(), "validation_loss", kernels);
  const PatchGrid grid = model_.config().grid();
  const Tensor noised = program.activation(grid.shape(images_.batch));
  const Tensor clean = Tensor::temporary(DType::f32, noised.shape());
  const Tensor unflipped = Tensor::persistent(DType::u8, {});
  for (Index i = 0; i < images_.batch; ++i) {
    program.add([=, this](Binder& b) {
      return kernels::NoisedPatches{.images = b.read(images_.batches(i, 1)),
                                    .flips = b.read(unflipped),
                                    .t = b.read(t_.batches(i, 1)),
                                    .step = b.read(numbers_.batches(i, 1)),
                                    .noised = b.write(noised.batches(i, 1)),
                                    .clean = b.write(clean.batches(i, 1)),
                                    .grid = grid,
                                    .seed = seed_,
                                    .first_image = kPlaceInBatch};
    });
  }
  Tape tape(program, Mode::inference);
  const Tensor prediction = model_.forward(tape.constant(noised), t_, labels_).value();
  Tape never_unwound(program);  // the loss's kernel always writes a gradient
  squared_error(never_unwound.result(prediction), clean, weights_, losses_);
  return program;
}

std::vector<float> ValidationLoss::losses(const std::vector<std::uint8_t>& images,
                                          const std::vector<std::int32_t>& labels,
                                          const std::vector<Index>& numbers) const {
  for (const std::int32_t label : labels) model_.config().require_label(label);
  std::vector<float> times, weights;
  for (const Index number : numbers) {
    times.push_back(draw_time(seed_, number, kPlaceInBatch));
    weights.push_back(loss_weight(times.back(), images_.cols));
  }
  const auto part = [&](const Tensor& whole) { return whole.batches(0, std::ssize(numbers)); };
  device_.upload(part(images_), images);
  device_.upload(part(labels_), labels);
  device_.upload(part(numbers_), numbers);
  device_.upload(part(t_), times);
  device_.upload(part(weights_), weights);
  executor_.run();
  return device_.download<float>(part(losses_));
}

}  // namespace dither
