#include "data/packer.h"

#include <utility>

#include "data/crop.h"

namespace dither {

Packer::Packer(const fs::path& pack, PackOptions options, Extent extent, const Observer& observer)
    : options_(options),
      extent_(extent),
      observer_(observer),
      writer_(pack),
      pipeline_([this](Examined image) { store(std::move(image)); }) {}

TakeImage Packer::taker() {
  return [this](std::string name, std::string file) {
    const Index bytes = std::ssize(file) + 3 * options_.image_size * options_.image_size;
    pipeline_.add(bytes, [this, name = std::move(name), file = std::move(file)]() mutable {
      return examine(std::move(name), [&] { return std::move(file); });
    });
    return added_++;
  };
}

Selection Packer::add_all(const Dataset& dataset) {
  Selection selection{.labels = dataset.labels};
  selection.images.reserve(dataset.size());
  for (Index i = 0; i < dataset.size(); ++i) {
    dataset.expect(i);
    pipeline_.add(3 * options_.image_size * options_.image_size, [this, &dataset, i] {
      return examine(dataset.name(i), [&] { return dataset.file(i); });
    });
    selection.images.push_back(added_++);
  }
  pipeline_.finish();
  return selection;
}

// An unreadable image keeps its place, so that a pack gives the same batches as its source.
Packer::Examined Packer::examine(std::string name,
                                 const std::function<std::string()>& fetch) const {
  Examined examined{std::move(name)};
  examined.problem = problem_of([&] {
    examined.file = fetch();
    examined.source_bytes = std::ssize(examined.file);
    Image image = decode_image(examined.file, options_.turning);
    examined.size = image.size();
    const Index side = options_.image_size;
    if (side == 0 || (image.width == side && image.height == side)) return;
    image = centre_crop(std::move(image), side);
    examined.file = options_.jpeg_quality > 0
                        ? encode_jpeg(image, static_cast<int>(options_.jpeg_quality))
                        : encode_pnm(side, side, image.pixels);
  });
  if (std::ssize(examined.file) > kMaxImageBytes) examined.file.clear();
  return examined;
}

void Packer::store(Examined image) {
  stored_.push_back({writer_.add(image.name, image.file), image.size});
  const Index images = std::ssize(stored_);
  if (!image.problem.empty())
    problems_[images - 1] = {std::move(image.name), std::move(image.problem)};
  source_bytes_ += image.source_bytes;
  const auto share = [](Index part, Index whole) {
    return std::min(static_cast<double>(part) / static_cast<double>(whole), 1.0);
  };
  observer_.advance(images, extent_.images > 0 ? share(images, extent_.images)
                                               : share(source_bytes_, extent_.bytes));
}

PackWriter::Split Packer::describe(Selection selection) const {
  PackWriter::Split split{.labels = std::move(selection.labels)};
  split.starts.reserve(selection.images.size());
  split.sizes.reserve(selection.images.size());
  for (const Index image : selection.images) {
    const Stored& stored = stored_[image];
    split.starts.push_back(stored.record.start);
    split.sizes.push_back(stored.record.bytes);
    if (const auto problem = problems_.find(image); problem != problems_.end()) {
      split.survey.unreadable.add(problem->second.name, problem->second.why);
    } else {
      ++split.survey.sizes[stored.size];
    }
  }
  return split;
}

void Packer::commit(Scan scan, double max_unreadable) {
  pipeline_.finish();
  const PackWriter::Split train = describe(std::move(scan.train));
  require_few_unreadable(train.survey.unreadable, std::ssize(train.starts), max_unreadable);
  std::optional<PackWriter::Split> validation;
  if (scan.validation) validation = describe(std::move(*scan.validation));
  writer_.commit(scan, options_.image_size, train, validation);
}

}  // namespace dither
