#include "tools/tuning/cache.h"

#include "engine/environment.h"
#include "kernels/core/card.h"
#include "tools/cli/checksum.h"
#include "tools/cluster/team.h"

namespace dither {

VerdictCache::VerdictCache(const Device& device, const TuningJob& job)
    : key_{{"card", device.name()},
           {"libraries", library_versions()},
           {"build", program_checksum()},
           {"job", job.to_json()}} {}

fs::path VerdictCache::path() const {
  return cache_folder() / fmt::format("kernels-{}.json", checksum_of("key", key_.dump()));
}

std::optional<Verdicts> VerdictCache::load() const {
  try {
    const Figures stored = Figures::parse(read_file(path()));
    if (stored.at("key") == key_) return stored.at("verdicts").get<Verdicts>();
  } catch (const std::exception&) {
    // The trials are simply run again.
  }
  return std::nullopt;
}

void VerdictCache::save(const Verdicts& verdicts) const {
  try {
    fs::create_directories(path().parent_path());
    write_file(path(), Figures{{"key", key_}, {"verdicts", verdicts}}.dump(1) + '\n');
    announce("kernels: {} variants were tried; their times are in {}", verdicts.size(),
             path().string());
  } catch (const std::exception& error) {
    announce("kernels: the trials will have to be repeated next time: {}", error.what());
  }
}

}  // namespace dither
