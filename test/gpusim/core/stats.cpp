#include "test/gpusim/core/stats.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <iomanip>
#include <sstream>

#include "test/gpusim/core/fail.h"
#include "test/gpusim/core/settings.h"

namespace gpusim {
namespace {

constexpr std::string_view kOpening = "{\"launches\": [";
constexpr std::string_view kClosing = "\n]}\n";

// Writes the row, which may be empty, over the file's closing, and closes it anew.
void append(std::string_view row, int flags) {
  const std::string& path = settings().stats_path;
  const auto check = [&](bool fine) {
    if (!fine) fail(fmt::format("cannot write {}: {}", path, std::strerror(errno)));
  };
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);
  check(file >= 0 && flock(file, LOCK_EX) == 0);
  const off_t size = lseek(file, 0, SEEK_END);
  const bool has_rows = size > std::ssize(kOpening) + std::ssize(kClosing);
  const std::string text = fmt::format("{}{}{}", has_rows ? "," : kOpening, row, kClosing);
  const off_t at = has_rows ? size - std::ssize(kClosing) : 0;
  check(pwrite(file, text.data(), text.size(), at) == std::ssize(text));
  close(file);
}

}  // namespace

void Counts::operator+=(const Counts& more) {
  instructions += more.instructions;
  global_accesses += more.global_accesses;
  requested_bytes += more.requested_bytes;
  shared_passes += more.shared_passes;
  sector_bytes += more.sector_bytes;
  bank_conflicts += more.bank_conflicts;
  loop_bank_conflicts += more.loop_bank_conflicts;
  mma_flops += more.mma_flops;
  wgmma_flops += more.wgmma_flops;
}

void create_stats_file() { append("", O_TRUNC); }

void add_stats_row(std::string_view kernel, uint64_t read_bytes, uint64_t written_bytes,
                   const Counts& counts) {
  if (settings().stats_path.empty()) return;
  std::ostringstream name;
  name << std::quoted(kernel);
  const double efficiency = counts.sector_bytes == 0 ? 1
                                                     : static_cast<double>(counts.requested_bytes) /
                                                           static_cast<double>(counts.sector_bytes);
  append(fmt::format("\n"
                     R"({{"kernel": {}, "unique_bytes": {}, "read_bytes": {}, )"
                     R"("written_bytes": {}, "sector_efficiency": {:.6f}, "bank_conflicts": {}, )"
                     R"("loop_bank_conflicts": {}, "tensor_flops": {}, "wgmma_flops": {}, )"
                     R"("instructions": {}, "global_accesses": {}, "sector_bytes": {}, )"
                     R"("shared_passes": {}}})",
                     name.str(), read_bytes + written_bytes, read_bytes, written_bytes, efficiency,
                     counts.bank_conflicts, counts.loop_bank_conflicts,
                     counts.mma_flops + counts.wgmma_flops, counts.wgmma_flops, counts.instructions,
                     counts.global_accesses, counts.sector_bytes, counts.shared_passes),
         0);
}

}  // namespace gpusim
