#include "models/sampler.h"

#include <algorithm>

#include "engine/launches.h"
#include "kernels/core/error.h"
#include "kernels/euler/euler.h"
#include "models/patchify.h"

namespace dither {
namespace {

void move_towards(Program& program, const Tensor& state, const Tensor& goal,
                  const Tensor& fraction) {
  program.add([=](Binder& b) {
    return kernels::EulerStep{b.read(goal), b.read(fraction), b.update(state)};
  });
}

Tensor scalar(double value) {
  return Tensor::constant({}, [value] { return std::vector{static_cast<float>(value)}; });
}

int begin_phase(Program& program, const char* name) {
  program.next_phase(name);
  return program.phases() - 1;
}

}  // namespace

Sampler::Sampler(Device& device, const Dit& model, Index batch_size, ExecutorOptions options,
                 const KernelChoices& kernels, Solver solver)
    : device_(device),
      model_(model),
      solver_(solver),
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

Tensor Sampler::predict(Program& program, const Tensor& labels) const {
  Tape tape(program, Mode::inference);
  const Tensor input = program.activation(state_.shape());
  copy(program, state_, input);
  return model_.forward(tape.constant(input), t_, labels).value();
}

Program Sampler::trace(const KernelChoices& kernels) {
  Program program(device_.backend(), "euler_step", kernels);
  move_towards(program, state_, predict(program, labels_), fraction_);

  if (solver_.guidance != 1) {
    const DitConfig& config = model_.config();
    require(config.label_dropout > 0, "guidance needs a model that was trained with label dropout");
    const Tensor no_labels = Tensor::persistent(DType::i32, labels_.shape());
    device_.upload(no_labels,
                   std::vector(labels_.batch, static_cast<std::int32_t>(config.classes)));
    phases_.guided_step = begin_phase(program, "guided_step");
    const Tensor guided = Tensor::temporary(DType::f32, state_.shape());
    copy(program, predict(program, no_labels), guided);
    move_towards(program, guided, predict(program, labels_), scalar(solver_.guidance));
    move_towards(program, state_, guided, fraction_);
  }
  if (solver_.heun) {
    const Tensor start = Tensor::persistent(DType::f32, state_.shape(), "samples");
    phases_.keep_start = begin_phase(program, "keep_start");
    copy(program, state_, start);
    phases_.average_with_start = begin_phase(program, "average_with_start");
    move_towards(program, state_, start, scalar(0.5));
  }
  return program;
}

void Sampler::euler_step(std::span<const std::int32_t> labels, Index step, Index steps) {
  const std::span<std::int32_t> staged = inbox_.stage<std::int32_t>(device_, labels_);
  std::fill(std::copy(labels.begin(), labels.end(), staged.begin()), staged.end(), 0);
  std::ranges::fill(inbox_.stage<float>(device_, t_),
                    static_cast<float>(step) / static_cast<float>(steps));
  inbox_.stage<float>(device_, fraction_)[0] = 1 / static_cast<float>(steps - step);
  inbox_.send(device_);
  const bool guided = solver_.guides_at(static_cast<double>(step) / static_cast<double>(steps));
  executor_.run(guided ? phases_.guided_step : phases_.plain_step);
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
    if (solver_.heun && i + 1 < steps) {
      // Heun's step ends halfway between its start and the end of two of Euler's.
      executor_.run(phases_.keep_start);
      euler_step(labels, i, steps);
      euler_step(labels, i + 1, steps);
      executor_.run(phases_.average_with_start);
    } else {
      euler_step(labels, i, steps);
    }
  }

  std::vector<float> images = to_images(device_.download<float>(wanted), grid);
  for (float& value : images) value = std::clamp((value + 1) / 2, 0.0F, 1.0F);
  return images;
}

}  // namespace dither
