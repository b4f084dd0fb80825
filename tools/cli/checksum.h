// A checksum of what a safetensors file holds, whatever the order and spacing in which it is
// stored.
#pragma once

#include "engine/safetensors.h"

namespace dither {

class Checksum {
 public:
  explicit Checksum(const Metadata& metadata);
  void add(const std::string& name, const Dimensions& dimensions, const std::vector<float>& values);
  // Always 16 hexadecimal digits.
  std::string text() const;

 private:
  std::uint64_t sum_ = 0;
};

inline std::string checksum_of(const std::string& label, const std::string& bytes) {
  return Checksum(Metadata{{label, bytes}}).text();
}

// It tells one build from another.
inline std::string program_checksum() {
  return checksum_of("program", read_file("/proc/self/exe"));
}

}  // namespace dither
