#include "tools/cli/checksum.h"

#include <fmt/ranges.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace dither {
namespace {

std::uint64_t labelled_hash(const std::string& label, const void* content, std::size_t bytes) {
  return XXH3_64bits_withSeed(content, bytes, XXH3_64bits(label.data(), label.size()));
}

}  // namespace

Checksum::Checksum(const Metadata& metadata) {
  for (const auto& [key, text] : metadata) sum_ += labelled_hash(key, text.data(), text.size());
}

void Checksum::add(const std::string& name, const Dimensions& dimensions,
                   const std::vector<float>& values) {
  sum_ += labelled_hash(fmt::format("{} {}", name, fmt::join(dimensions, " ")), values.data(),
                        values.size() * sizeof(float));
}

std::string Checksum::text() const { return fmt::format("{:016x}", sum_); }

}  // namespace dither
