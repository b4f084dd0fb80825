#include "tools/evaluation/evaluator.h"

#include <algorithm>
#include <cstring>

#include "models/validation_loss.h"
#include "tools/cluster/team.h"
#include "tools/evaluation/dealing.h"

namespace dither {
namespace {

constexpr Index kImagesAtOnce = 64;

std::span<const Index> part(const std::vector<Index>& numbers, Share share) {
  return std::span(numbers).subspan(share.first, share.count);
}

Items losses_of(const ValidationLoss& loss, const Dataset& dataset, std::span<const Index> numbers,
                Index size) {
  std::vector<std::uint8_t> planes(numbers.size() * 3 * size * size);
  std::vector<std::int32_t> labels;
  for (const ReadImage& read : read_images(dataset, numbers, size)) {
    const Index number = numbers[labels.size()];
    require(read.problem.empty(), "{} can no longer be read: {}", dataset.name(number),
            read.problem);
    to_planes(read.image, &planes[labels.size() * 3 * size * size]);
    labels.push_back(dataset.label(number));
  }
  Items items;
  for (const float value : loss.losses(planes, labels, {numbers.begin(), numbers.end()})) {
    if (!std::isfinite(value)) throw NotFinite("the validation loss is not finite");
    items.emplace_back(reinterpret_cast<const char*>(&value), sizeof value);
  }
  return items;
}

}  // namespace

Evaluator::Evaluator(Device& device, const EvaluationSettings& settings,
                     const DeviceSettings& hardware, const DitConfig& model,
                     const Dataset* held_out, const DataSettings& data)
    : settings_(settings), held_out_(held_out) {
  settings.sampler.validate(model);
  require(settings.wants_fid() || settings.fid_reference.empty(),
          "--fid-reference needs --inception");
  team().require_same({fmt::format("{} held-out images", held_out ? held_out->size() : 0)});
  if (held_out != nullptr) {
    const Index largest = held_out->size() > 0 ? std::ranges::max(held_out->labels.values) : 0;
    require(largest < model.classes, "the held-out images have the label {}, but --classes is {}",
            largest, model.classes);
    choose_validation_images(model);
  }
  if (settings.wants_fid()) prepare_fid(device, hardware, model.image_size, data);
}

// Spread over the split, which is often sorted by class.
void Evaluator::choose_validation_images(const DitConfig& model) {
  std::vector<Index> wanted(std::min(settings_.val_count, held_out_->size()));
  const Index count = std::ssize(wanted);
  for (Index i = 0; i < count; ++i) wanted[i] = spread(i, count, held_out_->size());

  const auto problems = [&](Share share) {
    Items items;
    for (const ReadImage& read : read_images(*held_out_, part(wanted, share), model.image_size))
      items.push_back(read.problem);
    return items;
  };
  Skipped unreadable;
  std::string readable(count, 'y');
  deal_out("checking held-out images", count, kImagesAtOnce, problems,
           [&](Index i, const std::string& problem) {
             if (problem.empty()) return;
             unreadable.add(held_out_->name(wanted[i]), problem);
             readable[i] = 'n';
           });
  // However many they are: training does not need them.
  announce_left_out(unreadable, count);
  readable = team().share(readable)[0];
  for (Index i = 0; i < count; ++i) {
    if (readable[i] == 'y') validation_.push_back(wanted[i]);
  }
}

void Evaluator::prepare_fid(Device& device, const DeviceSettings& hardware, Index image_size,
                            const DataSettings& data) {
  const bool against_held_out = settings_.fid_reference.empty();
  require(!against_held_out || held_out_ != nullptr,
          "FID needs held-out images or other ones to compare with; give --val-data or "
          "--fid-reference");
  const DataSettings other{.path = settings_.fid_reference,
                           .max_unreadable = data.max_unreadable,
                           .turning = data.turning};
  FidSide& reference = against_held_out ? reference_.emplace(*held_out_, data, image_size)
                                        : reference_.emplace(other, image_size);
  const FeatureExtractor& extractor =
      extractor_.emplace(device, settings_.fid.inception,
                         choose_protocol(settings_.fid, {&reference}), hardware.executor);
  device.limit_memory(hardware.memory_limit() - extractor.memory_bytes());
  reference.measure(extractor, FidSide::Cache::yes);
  const Index usual = against_held_out ? held_out_->size() : kFidSamples;
  fid_count_ = settings_.fid_count > 0 ? settings_.fid_count : usual;
}

Figures Evaluator::validation_loss(const Inference& inference) const {
  const ValidationLoss loss(inference.device, inference.model, inference.batch_size, settings_.seed,
                            inference.options, inference.kernels);
  const Index size = inference.model.config().image_size;
  const Index count = std::ssize(validation_);
  double sum = 0;
  deal_out(
      "validation loss", count, inference.batch_size,
      [&](Share share) { return losses_of(loss, *held_out_, part(validation_, share), size); },
      [&](Index, const std::string& item) {
        float value = 0;
        std::memcpy(&value, item.data(), sizeof value);
        sum += value;
      });
  return {{"val_loss", team().sum(sum) / static_cast<double>(count)}, {"val_count", count}};
}

Figures Evaluator::fid(const Inference& inference) const {
  const FeatureExtractor& extractor = extractor_.value();
  SampleSet set = SampleSet::over_classes(fid_count_, inference.model.config(), settings_.seed);
  if (settings_.fid_reference.empty()) {
    set.label = [&](Index i) { return held_out_->label(spread(i, fid_count_, held_out_->size())); };
  }
  SampleDrawer drawer(
      inference, settings_.sampler, set,
      extractor.protocol() == FidProtocol::blog ? ToBytes::truncate : ToBytes::round);
  const StoredStatistics statistics =
      extractor.statistics("FID's samples", fid_count_, inference.batch_size, [&](Share share) {
        std::vector<ReadImage> images;
        for (Image& image : drawer.draw(share)) images.push_back({std::move(image)});
        return images;
      });
  Figures figures = fid_figures(statistics, reference_.value().statistics(), extractor.protocol());
  figures.update({{"fid_sampler", settings_.sampler.text()}, {"fid_seed", settings_.seed}});
  return figures;
}

}  // namespace dither
