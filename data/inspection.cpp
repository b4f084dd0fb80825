#include "data/inspection.h"

#include <algorithm>

#include "data/crop.h"
#include "data/tensor_stream.h"
#include "data/workers.h"

namespace dither {
namespace {

struct Decoded {
  ImageSize size;
  Image crop{0, 0};
  std::string problem;
};

// Calls take(k, decoded) in order, for `count` images that are spread evenly. A `crop_size` of 0
// makes no crops.
void decode_each(const Dataset& dataset, Index count, Index crop_size, const Observer& observer,
                 const std::function<void(Index, const Decoded&)>& take) {
  Index done = 0;
  Pipeline<Decoded> pipeline([&](const Decoded& decoded) {
    take(done++, decoded);
    observer.advance(done, static_cast<double>(done) / static_cast<double>(count));
  });
  for (Index k = 0; k < count; ++k) {
    const Index i = k * dataset.size() / count;
    dataset.expect(i);
    pipeline.add(3 * crop_size * crop_size, [&dataset, i, crop_size] {
      Decoded decoded;
      decoded.problem = problem_of([&] {
        Image image = dataset.read(i);
        decoded.size = image.size();
        if (crop_size > 0) decoded.crop = centre_crop(std::move(image), crop_size);
      });
      return decoded;
    });
  }
  pipeline.finish();
}

}  // namespace

Survey survey_of(const Dataset& dataset, const Observer& observer) {
  if (dataset.survey) return *dataset.survey;
  Survey survey;
  decode_each(dataset, dataset.size(), 0, observer, [&](Index i, const Decoded& decoded) {
    if (decoded.problem.empty()) {
      ++survey.sizes[decoded.size];
    } else {
      survey.unreadable.add(dataset.name(i), decoded.problem);
    }
  });
  return survey;
}

Image preview_grid(const Dataset& dataset, Index image_size) {
  const Index most_columns = std::clamp<Index>(4096 / image_size, 1, 8);
  const Index count = std::min(dataset.size(), most_columns * most_columns);
  const Index columns = std::min(count, most_columns);
  Image grid(columns * image_size, ceil_div(count, columns) * image_size);
  decode_each(dataset, count, image_size, {}, [&](Index k, const Decoded& decoded) {
    if (decoded.problem.empty()) grid.set_tile(k, image_size, decoded.crop.pixels.data());
  });
  return grid;
}

void export_images(const Dataset& dataset, Index image_size, const fs::path& file,
                   const Observer& observer) {
  TensorStream stream(file);
  std::vector<Index> labels;
  std::string planes(3 * image_size * image_size, '\0');
  decode_each(dataset, dataset.size(), image_size, observer, [&](Index i, const Decoded& decoded) {
    if (!decoded.problem.empty()) return;
    to_planes(decoded.crop, reinterpret_cast<std::uint8_t*>(planes.data()));
    stream.write(planes);
    labels.push_back(dataset.label(i));
  });
  stream.end_tensor("images", DType::u8, {std::ssize(labels), 3, image_size, image_size});
  stream.add_tensor("labels", DType::i64, labels);
  stream.commit({{"format", "pt"}});
}

}  // namespace dither
