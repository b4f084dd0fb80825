#include "tools/samples.h"

#include <algorithm>

#include "data/image.h"
#include "kernels/core/error.h"
#include "kernels/core/random.h"
#include "models/sampler.h"
#include "tools/cluster/team.h"

namespace dither {
namespace {

constexpr Index kMostClassColumns = 16;

bool has_class_columns(Index classes, Index count) {
  return classes >= 4 && classes <= std::min(count, kMostClassColumns);
}

std::int32_t label_of(Index sample, Index count, Index classes) {
  return static_cast<std::int32_t>(classes <= count ? sample % classes : sample * classes / count);
}

// From planes [3, size, size] in [0, 1].
Image to_image(const float* planes, Index size) {
  Image image(size, size);
  for (Index channel = 0; channel < 3; ++channel) {
    for (Index pixel = 0; pixel < size * size; ++pixel) {
      require(std::isfinite(*planes), "the model's samples are not finite");
      image.pixels[3 * pixel + channel] = std::lround(255 * *planes++);
    }
  }
  return image;
}

using Encode = std::string (*)(const Image&);

std::string raw_pixels(const Image& image) { return {image.pixels.begin(), image.pixels.end()}; }

struct Samples {
  const DitConfig& model;
  const SampleSettings& settings;
  Index count;

  std::vector<std::string> draw(Sampler& sampler, Share share, Encode encode) const {
    if (share.count == 0) return {};
    const Index values = model.grid().image_values();
    std::vector<std::int32_t> labels(share.count);
    std::vector<float> noise(share.count * values);
    for (Index i = 0; i < share.count; ++i) {
      labels[i] = label_of(share.first + i, count, model.classes);
      const Random random{static_cast<std::uint64_t>(settings.seed), Purpose::sample, 0,
                          share.first + i};
      random.fill_normal(std::span(noise).subspan(i * values, values));
    }
    const std::vector<float> images = sampler.sample(noise, labels, settings.steps);
    std::vector<std::string> encoded(share.count);
    for (Index i = 0; i < share.count; ++i)
      encoded[i] = encode(to_image(&images[i * values], model.image_size));
    return encoded;
  }
};

// The ranks draw and encode a batch each. Rank 0 then calls take(number, bytes) for each sample, in
// order.
void generate(Device& device, const Dit& model, const Samples& samples, ExecutorOptions options,
              Encode encode, const std::function<void(Index, const std::string&)>& take) {
  const Ranks& ranks = team().ranks();
  const Index rounds = ceil_div(samples.count, samples.settings.batch_size * ranks.count);
  const Index per_round = ceil_div(samples.count, rounds);
  Sampler sampler(device, model, ceil_div(per_round, ranks.count), options);
  for (Index first = 0; first < samples.count; first += per_round) {
    const Index count = std::min(per_round, samples.count - first);
    const Share own = ranks.share_of(count);
    const std::vector<std::string> drawn =
        samples.draw(sampler, {first + own.first, own.count}, encode);
    for (Index i = 0; i < count; ++i) {
      const std::string bytes =
          team().fetch(ranks.owner_of(i, count), [&] { return drawn[i - own.first]; });
      if (team().first()) take(first + i, bytes);
    }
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
  const Samples samples{model.config(), settings, count};

  if (out.extension() != ".png") {
    require(!out.has_extension() || fs::is_directory(out),
            "--out {} should end in .png for a grid, or name a folder", out.string());
    if (team().first()) fs::create_directories(out);
    generate(device, model, samples, options, encode_png, [&](Index i, const std::string& png) {
      write_file(out / fmt::format("{:06}-class-{}.png", i, label_of(i, count, classes)), png);
    });
    return;
  }

  const Index columns =
      has_class_columns(classes, count) ? classes : std::lround(std::ceil(std::sqrt(count)));
  const Index rows = ceil_div(count, columns);
  require(columns * rows <= kMaxPixels / (size * size),
          "{} samples are too many for one picture; name a folder with --out", count);
  if (team().first()) fs::create_directories(fs::absolute(out).parent_path());
  Image grid(columns * size, team().first() ? rows * size : 0);
  generate(device, model, samples, options, raw_pixels, [&](Index i, const std::string& pixels) {
    for (Index y = 0; y < size; ++y) {
      std::copy_n(&pixels[3 * y * size], 3 * size,
                  grid.at(i % columns * size, i / columns * size + y));
    }
  });
  if (team().first()) write_png(out, grid);
}

}  // namespace dither
