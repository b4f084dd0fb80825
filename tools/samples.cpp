#include "tools/samples.h"

#include <algorithm>

#include "data/image.h"
#include "kernels/core/error.h"
#include "kernels/core/random.h"
#include "models/sampler.h"

namespace dither {
namespace {

constexpr Index kMostClassColumns = 16;

bool has_class_columns(Index classes, Index count) {
  return classes >= 4 && classes <= std::min(count, kMostClassColumns);
}

std::int32_t label_of(Index sample, Index count, Index classes) {
  return static_cast<std::int32_t>(classes <= count ? sample % classes : sample * classes / count);
}

// Rounds planes [3, size, size] in [0, 1] into a square of `canvas`.
void paint(Image& canvas, Index left, Index top, const float* planes, Index size) {
  for (Index channel = 0; channel < 3; ++channel) {
    for (Index y = 0; y < size; ++y) {
      for (Index x = 0; x < size; ++x) {
        require(std::isfinite(*planes), "the model's samples are not finite");
        canvas.at(left + x, top + y)[channel] = std::lround(255 * *planes++);
      }
    }
  }
}

// Calls take(number, label, planes) for each sample, in order.
void generate(Device& device, const Dit& model, const SampleSettings& settings, Index count,
              ExecutorOptions options,
              const std::function<void(Index, std::int32_t, const float*)>& take) {
  const Index values = model.config().grid().image_values();
  const Index batch_size = ceil_div(count, ceil_div(count, settings.batch_size));
  Sampler sampler(device, model, batch_size, options);
  for (Index first = 0; first < count; first += batch_size) {
    std::vector<std::int32_t> labels(std::min(batch_size, count - first));
    std::vector<float> noise(labels.size() * values);
    for (Index i = 0; i < std::ssize(labels); ++i) {
      labels[i] = label_of(first + i, count, model.config().classes);
      const Random random{static_cast<std::uint64_t>(settings.seed), Purpose::sample, 0, first + i};
      random.fill_normal(std::span(noise).subspan(i * values, values));
    }
    const std::vector<float> images = sampler.sample(noise, labels, settings.steps);
    for (Index i = 0; i < std::ssize(labels); ++i) take(first + i, labels[i], &images[i * values]);
  }
}

}  // namespace

Index default_sample_count(const DitConfig& model, Index most) {
  most = std::min(most, kMaxPixels / (model.image_size * model.image_size) / 2);
  return has_class_columns(model.classes, most) ? most - most % model.classes : most;
}

void write_samples(Device& device, const Dit& model, const SampleSettings& settings,
                   ExecutorOptions options, const fs::path& out) {
  const Index size = model.config().image_size;
  const Index classes = model.config().classes;
  const Index count = settings.count > 0 ? settings.count : default_sample_count(model.config());

  if (out.extension() != ".png") {
    require(!out.has_extension() || fs::is_directory(out),
            "--out {} should end in .png for a grid, or name a folder", out.string());
    fs::create_directories(out);
    generate(device, model, settings, count, options, [&](Index i, int label, const float* planes) {
      Image image(size, size);
      paint(image, 0, 0, planes, size);
      write_png(out / fmt::format("{:06}-class-{}.png", i, label), image);
    });
    return;
  }

  const Index columns =
      has_class_columns(classes, count) ? classes : std::lround(std::ceil(std::sqrt(count)));
  const Index rows = ceil_div(count, columns);
  require(columns * rows <= kMaxPixels / (size * size),
          "{} samples are too many for one picture; name a folder with --out", count);
  fs::create_directories(fs::absolute(out).parent_path());
  Image grid(columns * size, rows * size);
  generate(device, model, settings, count, options, [&](Index i, int, const float* planes) {
    paint(grid, i % columns * size, i / columns * size, planes, size);
  });
  write_png(out, grid);
}

}  // namespace dither
