#include "models/sampler.h"

#include <algorithm>

#include "engine/launches.h"
#include "kernels/core/error.h"
#include "kernels/euler/euler.h"
#include "models/patchify.h"

namespace dither {

Sampler::Sampler(Device& device, const Dit& model, Index batch_size, ExecutorOptions options,
                 const KernelChoices& kernels)
    : device_(device),
      model_(model),
      labels_(inbox_.add(DType::i32, {batch_size})),
      t_(inbox_.add(DType::f32, {batch_size})),
      fraction_(inbox_.add(DType::f32, {})),
      state_(Tensor::persistent(DType::f32, model.config().grid().shape(batch_size), "samples")),
      executor_(device, trace(kernels), options) {}

std::vector<Choice> Sampler::choices(const DitConfig& config) {
  Program program(Backend::cuda);
  Tape tape(program, Mode::inference);
  Dit(config, Backend::cuda)
      .forward(tape.constant(program.activation(config.grid().shape(1))),
               Tensor::temporary(DType::f32, {}), Tensor::temporary(DType::i32, {}));
  return program.choices();
}

Program Sampler::trace(const KernelChoices& kernels) const {
  Program program(device_.backend(), "euler_step", kernels);
  Tape tape(program, Mode::inference);
  const Tensor input = program.activation(state_.shape());
  copy(program, state_, input);
  const Tensor prediction = model_.forward(tape.constant(input), t_, labels_).value();
  program.add([prediction, fraction = fraction_, state = state_](Binder& b) {
    return kernels::EulerStep{b.read(prediction), b.read(fraction), b.update(state)};
  });
  return program;
}

std::vector<float> Sampler::sample(std::span<const float> noise,
                                   std::span<const std::int32_t> labels, Index steps) {
  const PatchGrid grid = model_.config().grid();
  require(std::ssize(noise) == std::ssize(labels) * grid.image_values(),
          "sampler: {} values of noise do not match {} labels", noise.size(), labels.size());
  for (const std::int32_t label : labels) model_.config().require_label(label);
  // Images do not see each other, so the rest of a short batch can hold anything.
  const Tensor wanted = state_.batches(0, std::ssize(labels));
  device_.upload(wanted, to_patches(noise, grid));

  for (Index i = 0; i < steps; ++i) {
    const std::span<std::int32_t> staged = inbox_.stage<std::int32_t>(device_, labels_);
    std::fill(std::copy(labels.begin(), labels.end(), staged.begin()), staged.end(), 0);
    std::ranges::fill(inbox_.stage<float>(device_, t_),
                      static_cast<float>(i) / static_cast<float>(steps));
    inbox_.stage<float>(device_, fraction_)[0] = 1 / static_cast<float>(steps - i);
    inbox_.send(device_);
    executor_.run();
  }

  std::vector<float> images = to_images(device_.download<float>(wanted), grid);
  for (float& value : images) value = std::clamp((value + 1) / 2, 0.0F, 1.0F);
  return images;
}

}  // namespace dither
