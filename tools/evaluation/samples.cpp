#include "tools/evaluation/samples.h"

#include <algorithm>

#include "tools/evaluation/dealing.h"
#include "tools/tuning/choose.h"

namespace dither {
namespace {

constexpr Index kMostClassColumns = 16;

bool has_class_columns(Index classes, Index count) {
  return classes >= 4 && classes <= std::min(count, kMostClassColumns);
}

std::function<Random(Index)> noise_of(Index seed) {
  return [=](Index i) { return Random{static_cast<std::uint64_t>(seed), Purpose::sample, 0, i}; };
}

// From planes [3, size, size] in [0, 1].
Image to_image(const float* planes, Index size, ToBytes to_bytes) {
  Image image(size, size);
  for (Index channel = 0; channel < 3; ++channel) {
    for (Index pixel = 0; pixel < size * size; ++pixel) {
      const float value = 255 * *planes++;
      if (!std::isfinite(value)) throw NotFinite("the model's samples are not finite");
      image.pixels[3 * pixel + channel] =
          static_cast<std::uint8_t>(to_bytes == ToBytes::round ? std::round(value) : value);
    }
  }
  return image;
}

}  // namespace

Inference::Inference(Device& on, const DeviceSettings& settings, const Dit& of, Index batch)
    : device(on),
      model(of),
      batch_size(batch),
      options(settings.executor),
      kernels(choose_sampling_kernels(on, settings, of.config(), batch)) {}

SampleSet SampleSet::over_classes(Index count, const DitConfig& model, Index seed) {
  const Index classes = model.classes;
  const auto label = [=](Index i) {
    return static_cast<std::int32_t>(classes <= count ? i % classes : spread(i, count, classes));
  };
  return {count, label, noise_of(seed), has_class_columns(classes, count) ? classes : 0};
}

SampleSet SampleSet::of_classes(Index count, const std::vector<Index>& classes, Index seed) {
  const auto label = [=](Index i) {
    return static_cast<std::int32_t>(classes[i % classes.size()]);
  };
  return {count, label, noise_of(seed),
          classes.size() > 1 ? std::min(count, std::ssize(classes)) : 0};
}

SampleSet SampleSet::for_seeds(const std::vector<Index>& seeds) const {
  return {count * std::ssize(seeds), [*this](Index i) { return label(i % count); },
          [seeds, each = count](Index i) { return noise_of(seeds[i / each])(i % each); },
          columns > 0 || count == 1 ? columns : count};
}

Index default_sample_count(const DitConfig& model, Index most) {
  most = std::min(most, kMaxPixels / (model.image_size * model.image_size) / 2);
  return has_class_columns(model.classes, most) ? most - most % model.classes : most;
}

SampleDrawer::SampleDrawer(const Inference& inference, const SamplerSettings& settings,
                           SampleSet set, ToBytes to_bytes)
    : sampler_(inference.device, inference.model, inference.batch_size, inference.options,
               inference.kernels, settings.solver),
      steps_(settings.steps),
      image_size_(inference.model.config().image_size),
      set_(std::move(set)),
      to_bytes_(to_bytes) {}

std::vector<Image> SampleDrawer::draw(Share share) {
  const Index values = 3 * image_size_ * image_size_;
  std::vector<std::int32_t> labels(share.count);
  std::vector<float> noise(share.count * values);
  for (Index i = 0; i < share.count; ++i) {
    labels[i] = set_.label(share.first + i);
    set_.noise(share.first + i).fill_normal(std::span(noise).subspan(i * values, values));
  }
  const std::vector<float> planes = sampler_.sample(noise, labels, steps_);
  std::vector<Image> images;
  images.reserve(share.count);
  for (Index i = 0; i < share.count; ++i)
    images.push_back(to_image(&planes[i * values], image_size_, to_bytes_));
  return images;
}

}  // namespace dither
