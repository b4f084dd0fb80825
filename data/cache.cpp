#include "data/cache.h"

#include <cstdlib>

#include "data/pack.h"
#include "engine/environment.h"

namespace dither {
namespace {

// Each source has a folder, and the pack in it is named by the state of the source's files.
fs::path place_of(const Shards& shards, const fs::path& label_file) {
  std::vector<fs::path> files = shards.train;
  files.insert(files.end(), shards.held_out.begin(), shards.held_out.end());
  std::string source = fs::canonical(shards.source);
  if (!shards.parquet && !label_file.empty()) {
    files.push_back(label_file);
    source += '\n' + fs::canonical(label_file).string();
  }
  std::string state;
  for (const fs::path& file : files) {
    state += fmt::format("{} {} {}\n", fs::canonical(file).string(), fs::file_size(file),
                         fs::last_write_time(file).time_since_epoch().count());
  }
  const std::hash<std::string> hash;
  return cache_folder() / fmt::format("{:016x}/{:016x}.safetensors", hash(source), hash(state));
}

}  // namespace

Data open_cached_pack(const Shards& shards, const fs::path& label_file, const Observer& observer,
                      const std::function<void(const fs::path&)>& write) {
  const fs::path pack = place_of(shards, label_file);
  const fs::path folder = pack.parent_path();
  Data data;
  const auto opens = [&] { return problem_of([&] { data = open_pack(pack); }).empty(); };
  if (opens()) return data;

  constexpr const char* kRemedy = "set DITHER_CACHE to another folder, or use `dither prepare`";
  std::error_code error;
  fs::create_directories(folder, error);
  require(!error, "cannot make {} for a pack of the data: {}; {}", folder.string(), error.message(),
          kRemedy);
  const File lock(folder / "lock", "ab");
  if (lock.try_lock() == File::Lock::busy) {
    observer.say(
        fmt::format("waiting for another process to pack the data into {}", pack.string()));
    lock.wait_for_lock();
  }
  if (opens()) return data;

  // Packs of the source as it once was, and halves that a killed process left.
  for (const fs::path& old : fs::directory_iterator(folder)) {
    if (old != lock.path()) fs::remove(old);
  }
  const auto needed = static_cast<double>(shards.bytes());
  const double available = free_disk_bytes(folder);
  require(needed <= available, "a pack of the data needs {:.1f} GB, and {} has {:.1f}; {}",
          needed / 1e9, folder.string(), available / 1e9, kRemedy);
  observer.say(fmt::format("this source cannot be read at random, so it is packed once, into {}",
                           pack.string()));
  write(pack);
  return open_pack(pack);
}

}  // namespace dither
