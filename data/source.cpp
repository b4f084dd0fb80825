#include "data/source.h"

#include "data/cache.h"
#include "data/folder.h"
#include "data/idx.h"

namespace dither {
namespace {

// It is read whole. This is room for some 40 million lines.
constexpr std::uintmax_t kMaxLabelFileBytes = std::uintmax_t{1} << 31;

// Training does not need a held-out split, so one that does not fit is left out, unless the user
// has shown with labels for it that it is wanted.
template <class Splits>
void share_or_leave_out(Splits& splits, const Classes& classes) {
  std::string& problem = splits.validation_problem;
  if (splits.validation)
    problem = problem_of([&] { share_classes(classes, splits.validation->labels); });
  if (problem.empty()) return;
  require(!splits.held_out_uses_label_file, "--labels does not fit the held-out split: {}",
          problem);
  splits.validation.reset();
}

class Opener {
 public:
  Opener(const DataSettings& settings, const Observer& observer)
      : settings_(settings), observer_(observer) {
    for (const std::string& path : {settings.path, settings.validation})
      require(path.empty() || fs::exists(path), "the data path {} does not exist", path);
    require(!settings.path.empty(), "the data path is empty");
    if (settings.labels.empty()) return;
    require(fs::is_regular_file(settings.labels), "the label file {} does not exist",
            settings.labels);
    require(fs::file_size(settings.labels) <= kMaxLabelFileBytes,
            "the label file {} is larger than 2 GiB", settings.labels);
    label_file_ = LabelFile(read_file(settings.labels), settings.labels);
  }

  Data open() {
    Data data = open(settings_.path);
    if (!settings_.validation.empty()) {
      data.validation = open_validation();
      share_with_named(data.train->labels.classes, data.validation->labels);
      data.validation_problem.clear();
    }
    require_label_file_used();
    return data;
  }

  void prepare(const fs::path& pack, const PackOptions& options) {
    const std::optional<Shards> shards = shards_of(settings_.path);
    if (!shards) return prepare_from(open(), pack, options);
    const std::unique_ptr<Dataset> named =
        settings_.validation.empty() ? nullptr : open_validation();
    Packer packer(pack, options, {.bytes = shards->bytes()}, observer_);
    Scan scan = scan_into(packer, *shards);
    if (named) {
      share_with_named(scan.train.labels.classes, named->labels);
      scan.validation = packer.add_all(*named);
      scan.validation_problem.clear();
    }
    require_label_file_used();
    packer.commit(std::move(scan), settings_.max_unreadable);
  }

 private:
  std::optional<Shards> shards_of(const fs::path& path) const {
    if (holds_idx_images(path) || looks_like_safetensors(path)) return std::nullopt;
    require(!looks_like_image(start_of_file(path, kSignatureBytes)),
            "{} is one image; name the folder that holds it", path.string());
    std::optional<Shards> shards = find_shards(path);
    // These are said now, and not after an hour of packing.
    if (shards && shards->missing_percent > settings_.max_unreadable)
      fail("{}; finish the download, or use just these with --max-unreadable 100", shards->warning);
    require(
        !shards || !shards->parquet || settings_.labels.empty() || !settings_.validation.empty(),
        "{} has its own labels, so leave --labels out", path.string());
    return shards;
  }

  Data open(const fs::path& path) {
    Data data;
    if (const std::optional<Shards> shards = shards_of(path)) {
      data = open_cached_pack(*shards, settings_.labels, observer_, [&](const fs::path& pack) {
        Packer packer(pack, {}, {.bytes = shards->bytes()}, observer_);
        // Each use of the pack judges its unreadable images for itself.
        packer.commit(scan_into(packer, *shards), 100);
      });
    } else if (looks_like_safetensors(path)) {
      data = open_pack(path);
      data.uses_label_file = false;
    } else {
      LabelFile label_file = label_file_;  // each source may use each line once
      data = holds_idx_images(path) ? open_idx(path) : open_image_folder(path, label_file);
      share_or_leave_out(data, data.train->labels.classes);
    }
    label_file_used_ |= data.uses_label_file;
    data.train->turning = settings_.turning;
    if (data.validation) data.validation->turning = settings_.turning;
    return data;
  }

  Scan scan_into(Packer& packer, const Shards& shards) {
    LabelFile label_file = label_file_;
    Scan scan = shards.scan(label_file, packer.taker());
    share_or_leave_out(scan, scan.train.labels.classes);
    label_file_used_ |= scan.uses_label_file;
    return scan;
  }

  void prepare_from(const Data& data, const fs::path& pack, PackOptions options) const {
    require_usable(data, settings_, options.image_size);
    if (options.image_size == 0) options.image_size = data.cropped_to;
    const Index images = data.train->size() + (data.validation ? data.validation->size() : 0);
    Packer packer(pack, options, {.images = images}, observer_);
    Scan scan{Findings(data), packer.add_all(*data.train)};
    if (data.validation) scan.validation = packer.add_all(*data.validation);
    packer.commit(std::move(scan), settings_.max_unreadable);
  }

  // The source's held-out split if it has one, and otherwise all of it.
  std::unique_ptr<Dataset> open_validation() {
    Data data = open(settings_.validation);
    require_fitting_validation(data.validation_problem);
    return std::move(data.validation ? data.validation : data.train);
  }

  void share_with_named(const Classes& classes, Labels& validation) const {
    require_fitting_validation(problem_of([&] { share_classes(classes, validation); }));
  }

  void require_fitting_validation(const std::string& problem) const {
    require(problem.empty(), "--val-data {} cannot be used: {}", settings_.validation, problem);
  }

  void require_label_file_used() const {
    require(settings_.labels.empty() || label_file_used_,
            "--labels {} names no image of {}. Its lines need each image's path from its split's "
            "folder on; packs, IDX files and shards have their own labels",
            settings_.labels, settings_.path);
  }

  const DataSettings& settings_;
  const Observer& observer_;
  LabelFile label_file_;
  bool label_file_used_ = false;
};

}  // namespace

Data open_data(const DataSettings& settings, const Observer& observer) {
  return Opener(settings, observer).open();
}

void require_usable(const Data& data, const DataSettings& settings, Index image_size) {
  require(data.cropped_to == 0 || image_size <= data.cropped_to,
          "{} was cropped to {} pixels, which is less than --image-size {}; prepare it anew",
          data.pack.string(), data.cropped_to, image_size);
  if (const std::optional<Survey>& survey = data.train->survey)
    require_few_unreadable(survey->unreadable, data.train->size(), settings.max_unreadable);
}

void prepare(const DataSettings& settings, const fs::path& pack, PackOptions options,
             const Observer& observer) {
  Opener opener(settings, observer);
  if (fs::exists(pack)) {
    require(is_pack(pack), "{} exists and is not a pack, so it is not replaced", pack.string());
    for (const std::string& source : {settings.path, settings.validation}) {
      require(source.empty() || !fs::equivalent(pack, source),
              "{} is the source too; write the new pack beside it", pack.string());
    }
  }
  options.turning = settings.turning;
  opener.prepare(pack, options);
}

}  // namespace dither
