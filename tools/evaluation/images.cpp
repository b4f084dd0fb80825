#include "tools/evaluation/images.h"

#include <fmt/ranges.h>

#include <mutex>
#include <numeric>

#include "data/crop.h"
#include "data/workers.h"
#include "tools/cluster/team.h"
#include "tools/evaluation/npz.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "data/source.h"
#include "tools/output/data_progress.h"

namespace dither {
namespace {

constexpr Index kMostNpzImages = 100'000'000;

// ADM's samples. The file is read as a stream, so going back in it starts again.
class NpzImages final : public Dataset {
 public:
  explicit NpzImages(fs::path path) : path_(std::move(path)) {
    const NpyHeader header = rewind();
    const Dimensions& shape = header.shape;
    require(header.type == "|u1" && shape.size() == 4 && shape[3] == 3 && !header.fortran_order,
            "{}: arr_0 should hold uint8 [images, height, width, 3] in C order, not '{}' [{}]{}",
            path_.string(), header.type, fmt::join(shape, ", "),
            header.fortran_order ? " in Fortran order" : "");
    height_ = shape[1];
    width_ = shape[2];
    require(
        shape[0] <= kMostNpzImages && height_ > 0 && width_ > 0 && height_ <= kMaxPixels / width_,
        "{}: arr_0 has too many images, or they are empty or too large", path_.string());
    labels = {std::vector<std::int32_t>(shape[0]), {.count = 1}};
  }

  std::string file(Index i) const override {
    const std::scoped_lock lock(mutex_);
    std::string pixels;
    try {
      if (i < next_) rewind();
      for (; next_ <= i; ++next_) pixels = reader_->read(3 * width_ * height_);
    } catch (const Error& error) {
      throw StorageError(error.what());
    }
    return encode_pnm(width_, height_, {as_bytes(pixels), pixels.size()});
  }
  std::string name(Index i) const override { return fmt::format("{}[{}]", path_.string(), i); }

 private:
  NpyHeader rewind() const {
    NpzReader& reader = reader_.emplace(path_);
    next_ = 0;
    while (const std::optional<NpyHeader> header = reader.next()) {
      if (header->name == "arr_0") return *header;
    }
    fail("{} has neither images in arr_0, nor mu and sigma", path_.string());
  }

  fs::path path_;
  Index width_ = 0, height_ = 0;
  mutable std::mutex mutex_;
  mutable std::optional<NpzReader> reader_;
  mutable Index next_ = 0;
};

}  // namespace

std::unique_ptr<Dataset> open_images(const DataSettings& settings, Index image_size) {
  if (is_npz(settings.path)) return std::make_unique<NpzImages>(settings.path);
  Data data = open_data(settings, progress_observer());
  require_usable(data, settings, image_size);
  require(data.validation_problem.empty(), "the held-out split of {} cannot be used: {}",
          settings.path, data.validation_problem);
  if (!data.validation) return std::move(data.train);
  announce("of {}, the {} held-out images count", settings.path, data.validation->size());
  return std::move(data.validation);
}

std::vector<ReadImage> read_images(const Dataset& dataset, std::span<const Index> numbers,
                                   Index size) {
  std::vector<ReadImage> images;
  Pipeline<ReadImage> decoding([&](ReadImage image) { images.push_back(std::move(image)); });
  for (const Index number : numbers) dataset.expect(number);
  for (const Index number : numbers) {
    // On this thread, so that the files are read in order.
    std::string file;
    const std::string problem = problem_of([&] { file = dataset.file(number); });
    decoding.add(std::ssize(file), [=, &dataset] {
      ReadImage read{.problem = problem};
      if (!problem.empty()) return read;
      read.problem = problem_of([&] {
        read.image = decode_image(file, dataset.turning);
        if (size > 0) read.image = centre_crop(std::move(read.image), size);
      });
      return read;
    });
  }
  decoding.finish();
  team().note_activity();
  return images;
}

std::vector<Index> numbers_in(Share share) {
  std::vector<Index> numbers(share.count);
  std::iota(numbers.begin(), numbers.end(), share.first);
  return numbers;
}

void announce_left_out(const Skipped& unreadable, Index images) {
  if (unreadable.count == 0) return;
  announce("WARNING: {} of {} images are unreadable and left out, such as {}: {}", unreadable.count,
           images, unreadable.named[0].name, unreadable.named[0].why);
}

std::uint64_t content_hash(const Dataset& dataset) {
  constexpr Index kAhead = 64;
  const Share own = team().ranks().share_of(dataset.size());
  std::uint64_t sum = 0;
  for (Index i = own.first; i < own.first + own.count; ++i) {
    if (i + kAhead < dataset.size()) dataset.expect(i + kAhead);
    std::string file;
    problem_of([&] { file = dataset.file(i); });
    sum += XXH3_64bits_withSeed(file.data(), file.size(), i);
    team().note_activity();
  }
  const std::vector<std::uint64_t> sums = team().share_value(sum);
  return std::reduce(sums.begin(), sums.end());
}

}  // namespace dither
