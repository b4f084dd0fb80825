#include "tools/evaluation/fid.h"

#include "engine/environment.h"
#include "tools/cluster/team.h"
#include "tools/evaluation/npz.h"

namespace dither {
namespace {

constexpr Index kImagesAtOnce = 16;
// Goes up when the features of the same images change.
constexpr int kCacheVersion = 1;

// A cache that fails costs time, and nothing else.
bool tolerated(const char* consequence, const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const std::runtime_error& error) {
    announce("{}: {}", consequence, error.what());
    return false;
  }
}

Figures if_known(Index count) { return count > 0 ? Figures(count) : Figures(); }

}  // namespace

FidSide::FidSide(const DataSettings& settings, Index image_size)
    : name_(settings.path), image_size_(image_size), max_unreadable_(settings.max_unreadable) {
  if (auto stored = is_npz(name_) ? read_statistics(name_) : std::nullopt) {
    statistics_ = std::move(*stored);
    return;
  }
  owned_ = open_images(settings, image_size);
  images_ = owned_.get();
}

FidSide::FidSide(const Dataset& images, const DataSettings& settings, Index image_size)
    : name_("the held-out images"),
      images_(&images),
      image_size_(image_size),
      max_unreadable_(settings.max_unreadable) {}

std::optional<FidProtocol> FidSide::protocol() const {
  return needs_inception() ? std::nullopt : statistics_.protocol;
}

void FidSide::measure(const FeatureExtractor& extractor, Cache cache) {
  if (!needs_inception()) {
    // A file from elsewhere is taken to come from the standard weights.
    require(statistics_.inception.empty() || statistics_.inception == extractor.checksum(),
            "{} was computed with other weights than those of --inception", name_);
    return;
  }
  if (cache == Cache::no) return measure_images(extractor);

  const fs::path file = cache_file(extractor);
  const auto read = [&] {
    std::optional<StoredStatistics> stored = read_statistics(file);
    require(stored && stored->inception == extractor.checksum(), "{} is damaged", file.string());
    statistics_ = std::move(*stored);
  };
  const bool known =
      team().first() && fs::exists(file) && tolerated("FID's reference is computed anew", read);
  if (team().sum(known ? 1 : 0) > 0) {
    announce("FID's reference: {} of {} images, as computed before, in {}", statistics_.count,
             images_->size(), file.string());
    return;
  }
  announce("FID's reference: computing it once, into {}", file.string());
  measure_images(extractor);
  if (team().first())
    tolerated("FID's reference is not kept", [&] { write_statistics(file, statistics_); });
}

void FidSide::measure_images(const FeatureExtractor& extractor) {
  Skipped unreadable;
  statistics_ = extractor.statistics(
      name_, images_->size(), round_up(kImagesAtOnce, extractor.batch_size()),
      [&](Share share) { return read_images(*images_, numbers_in(share), image_size_); },
      [&](Index i, const std::string& why) {
        unreadable.add(images_->name(i), why);
        require_few_unreadable(unreadable, images_->size(), max_unreadable_);
      });
  announce_left_out(unreadable, images_->size());
}

fs::path FidSide::cache_file(const FeatureExtractor& extractor) const {
  return cache_folder() / "fid" /
         fmt::format("{:016x}-{}-{}-{}-{}-{}-{}.npz", content_hash(*images_), image_size_,
                     images_->turning == Turning::all ? "all" : "jpeg", extractor.checksum(),
                     to_string(extractor.protocol()),
                     extractor.backend() == Backend::cpu ? "cpu" : "cuda", kCacheVersion);
}

FidProtocol choose_protocol(const FidSettings& settings, const std::vector<const FidSide*>& sides) {
  std::optional<FidProtocol> chosen = settings.asked_protocol();
  std::string origin = "--fid-protocol";
  bool published = false;
  for (const FidSide* side : sides) {
    const std::optional<FidProtocol> own = side->protocol();
    published |= !own && !side->needs_inception();
    if (!own) continue;
    require(!chosen || chosen == own, "{} has the protocol {}, and {} has {}; they do not compare",
            side->name(), to_string(*own), origin, to_string(chosen.value_or(*own)));
    chosen = own;
    origin = side->name();
  }
  if (published && chosen == FidProtocol::blog) {
    require(settings.asked_protocol().has_value(),
            "{} has the protocol blog, and statistics from elsewhere are taken to have adm; give "
            "--fid-protocol blog if these do not",
            origin);
  }
  return chosen.value_or(published ? FidProtocol::adm : FidProtocol::blog);
}

Figures fid_figures(const StoredStatistics& samples, const StoredStatistics& reference,
                    FidProtocol protocol) {
  const std::string& inception =
      samples.inception.empty() ? reference.inception : samples.inception;
  Figures figures;
  if (team().first()) {
    require(reference.inception.empty() || reference.inception == inception,
            "the two sides were computed with different weights for Inception");
    figures = {{"fid", frechet_distance(samples, reference)},
               {"fid_protocol", to_string(protocol)},
               {"fid_count", if_known(samples.count)},
               {"fid_reference_count", if_known(reference.count)},
               {"fid_inception", inception.empty() ? Figures() : Figures(inception)}};
  }
  return Figures::parse(team().share(figures.dump())[0]);
}

}  // namespace dither
