#include "test/gpusim/hazards/job.h"

#include <algorithm>
#include <utility>

#include "test/gpusim/core/fail.h"

namespace gpusim {
namespace {

template <class Word>
constexpr Word in_every_byte(uint8_t bits) {
  return static_cast<Word>(0x0101010101010101 * bits);
}

// Sets `bits` in a word's worth of marks, and returns whether all were initialised.
template <class Word>
bool mark(uint8_t* marks, uint8_t bits) {
  Word before;
  std::memcpy(&before, marks, sizeof before);
  const Word after = before | in_every_byte<Word>(bits);
  // What many blocks read stays in the cache of each host thread unless it is written to.
  if (after != before) std::memcpy(marks, &after, sizeof after);
  return (~after & in_every_byte<Word>(kInitialised)) == 0;
}

// How many marks from the first on are equal to it.
size_t run_length(const uint8_t* marks, size_t most) {
  const auto same = in_every_byte<uint64_t>(marks[0]);
  size_t length = 0;
  while (length + 8 <= most && std::memcmp(marks + length, &same, 8) == 0) length += 8;
  while (length < most && marks[length] == marks[0]) ++length;
  return length;
}

std::optional<uint64_t> first_unwritten(const Region& region, uint64_t address, size_t bytes) {
  const uint8_t* marks = region.marks_at(address);
  for (size_t i = 0; i < bytes; i += run_length(marks + i, bytes - i)) {
    if ((marks[i] & kInitialised) == 0) return address + i;
  }
  return std::nullopt;
}

const char* verb(bool writes) { return writes ? "write" : "read"; }

}  // namespace

Job::Job(std::string name)
    : footprint_(std::make_shared<Footprint>(Footprint{std::move(name)})),
      rivals_(Timeline::rivals()) {}

std::optional<Job::Clash> Job::clash(uint64_t address, size_t bytes, bool writes) const {
  for (const auto& rival : rivals_) {
    if (const auto at = rival->written.first_within(address, bytes)) {
      return Clash{*at, rival.get(), true};
    }
    if (const auto at = writes ? rival->read.first_within(address, bytes) : std::nullopt) {
      return Clash{*at, rival.get(), false};
    }
  }
  return std::nullopt;
}

std::string Job::objection(const Region& region, uint64_t address, size_t bytes,
                           bool writes) const {
  if (const auto found = clash(address, bytes, writes)) {
    return fmt::format(
        "race between streams: no event orders this global {} at {:#x} ({}) with the {} by {}",
        verb(writes), found->address, region.describe(found->address), verb(found->rival_writes),
        found->rival->name);
  }
  const uint64_t at = first_unwritten(region, address, bytes).value_or(address);
  return fmt::format(
      "uninitialised global read at {:#x} ({}): nothing wrote it, or no event orders the stream "
      "that does",
      at, region.describe(at));
}

void Job::fail_on(const Region& region, uint64_t address, size_t bytes, bool writes) const {
  fail(fmt::format("{}\n  in           {}", objection(region, address, bytes, writes),
                   footprint_->name));
}

Region Job::claim(uint64_t address, size_t bytes, bool writes) {
  const Region region = heap::resolve(address, bytes, footprint_->name);
  if (clash(address, bytes, writes)) fail_on(region, address, bytes, writes);
  (writes ? footprint_->written : footprint_->read).add(address, bytes);
  return region;
}

const std::byte* Job::read(uint64_t address, size_t bytes) {
  const Region region = claim(address, bytes, false);
  if (first_unwritten(region, address, bytes)) fail_on(region, address, bytes, false);
  return region.at(address);
}

const std::byte* Job::read_even_if_unwritten(uint64_t address, size_t bytes) {
  return claim(address, bytes, false).at(address);
}

std::byte* Job::write(uint64_t address, size_t bytes) {
  const Region region = claim(address, bytes, true);
  std::memset(region.marks_at(address), kInitialised, bytes);
  return region.at(address);
}

void Job::copy(uint64_t to, uint64_t from, size_t bytes) {
  const Region source = claim(from, bytes, false);
  const Region target = claim(to, bytes, true);
  std::memmove(target.at(to), source.at(from), bytes);
  if (heap::is_device_address(to)) std::memmove(target.marks_at(to), source.marks_at(from), bytes);
}

void Job::borrow(uint64_t address, size_t bytes) {
  claim(address, bytes, true);
  borrowed_bytes_ += bytes;
}

bool Job::touch(const Region& region, uint64_t address, uint32_t bytes, bool writes) const {
  const uint64_t offset = address - region.begin;
  for (uint64_t page = offset / Region::kPageBytes; page * Region::kPageBytes < offset + bytes;
       ++page) {
    if (region.touched_pages()[page] == 0) region.touched_pages()[page] = 1;
  }
  const uint8_t bits = writes ? kJustWritten | kInitialised : kJustRead;
  uint8_t* marks = region.marks_at(address);
  bool initialised = true;
  uint32_t i = 0;
  for (; i + 8 <= bytes; i += 8) initialised &= mark<uint64_t>(marks + i, bits);
  for (; i + 4 <= bytes; i += 4) initialised &= mark<uint32_t>(marks + i, bits);
  for (; i < bytes; ++i) initialised &= mark<uint8_t>(marks + i, bits);
  return initialised && (rivals_.empty() || !clash(address, bytes, writes));
}

void Job::collect_marks(const Region& region) {
  for (uint64_t begin = 0; begin < region.size; begin += Region::kPageBytes) {
    if (std::exchange(region.touched_pages()[begin / Region::kPageBytes], 0) == 0) continue;
    const uint64_t end = std::min(begin + Region::kPageBytes, region.size);
    for (uint64_t i = begin, length = 0; i < end; i += length) {
      const uint8_t bits = region.marks[i];
      length = run_length(region.marks + i, end - i);
      if (bits & kJustRead) footprint_->read.add(region.begin + i, length);
      if (bits & kJustWritten) footprint_->written.add(region.begin + i, length);
      std::memset(region.marks + i, bits & kInitialised, length);
    }
  }
}

void Job::finish() {
  footprint_->read.seal();
  footprint_->written.seal();
  Timeline::record(footprint_);
}

void Job::finish(const Counts& counts) {
  finish();
  add_stats_row(footprint_->name, footprint_->read.bytes(),
                footprint_->written.bytes() - borrowed_bytes_, counts);
}

}  // namespace gpusim
