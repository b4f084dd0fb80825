#include "engine/host_memory.h"

#include <algorithm>
#include <fstream>
#include <optional>

namespace dither {
namespace {

// The number after `key`, or the file's first word if there is no key.
std::optional<Index> read_number(const fs::path& path, const std::string& key = "") {
  std::ifstream file(path);
  for (std::string word; word != key && file >> word;) {
  }
  Index number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

// The files of one version of control groups. What a group holds of the page cache can be had back,
// so only its anonymous memory counts as used.
struct Hierarchy {
  const char *entry, *mount, *limit, *anonymous;
};
constexpr Hierarchy kVersion1{":memory:/", "sys/fs/cgroup/memory", "memory.limit_in_bytes",
                              "total_rss"};
constexpr Hierarchy kVersion2{"::/", "sys/fs/cgroup", "memory.max", "anon"};

// The least that any group has left, from `group` up to the root.
Index room_in(const fs::path& root, const Hierarchy& files, const fs::path& group) {
  const fs::path folder = root / files.mount / group;
  const Index room = read_number(folder / files.limit).value_or(INT64_MAX) -
                     read_number(folder / "memory.stat", files.anonymous).value_or(0);
  return group.empty() ? room : std::min(room, room_in(root, files, group.parent_path()));
}

}  // namespace

Index free_host_bytes(const fs::path& root) {
  Index room = read_number(root / "proc/meminfo", "MemAvailable:").value_or(INT64_MAX >> 10) << 10;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    for (const Hierarchy& files : {kVersion1, kVersion2}) {
      const std::string_view entry = files.entry;
      const std::size_t start = line.find(entry);
      if (start == std::string::npos) continue;
      room = std::min(
          room, room_in(root, files, fs::path(line.substr(start + entry.size())).relative_path()));
    }
  }
  return std::max<Index>(room, 0);
}

Index resident_bytes() { return read_number("/proc/self/status", "VmRSS:").value_or(0) << 10; }

}  // namespace dither
