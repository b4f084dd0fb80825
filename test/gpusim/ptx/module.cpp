#include "test/gpusim/ptx/module.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "test/gpusim/core/fail.h"
#include "test/gpusim/core/heap.h"

namespace gpusim {
namespace {

uint64_t place_in_device_memory(Variable variable) {
  const Region region = heap::allocate(heap::Kind::kDevice, variable.bytes);
  if (!region.host) fail(fmt::format("no room for the variable {}", variable.name));
  variable.initializer.resize(variable.bytes);  // static storage starts as zero
  std::copy(variable.initializer.begin(), variable.initializer.end(), region.host);
  return region.begin;
}

template <class T>
T field(const char* record, size_t offset) {
  T value;
  std::memcpy(&value, record + offset, sizeof value);
  return value;
}

}  // namespace

Module::Module(std::string_view text) : tokens(tokenize(text)) {
  for (Tokens in(tokens); !in.done();) {
    const std::string_view word = in.next();
    if (word == ".version" || word == ".address_size" || word == ".target") {
      in.next();
      while (in.take(",")) in.next();
    } else if (word == ".file") {
      const uint64_t index = in.number();
      const std::string_view quoted = in.next();
      files[index] = quoted.substr(1, quoted.size() - 2);
      while (in.take(",")) in.number();
    } else if (word == ".entry") {
      const std::string_view name = in.next();
      entries[name] = in.rest();
      in.skip_declaration();
    } else if (word == ".global" || word == ".const") {
      const Variable variable = parse_variable(in);
      global_addresses[variable.name] = place_in_device_memory(variable);
    } else if (word == ".shared") {
      const Variable variable = parse_variable(in);
      shared_variables[variable.name] = variable;
    } else if (word == ".section" || word == ".func") {
      in.skip_declaration();  // a function matters only if it is called, and `call` is refused
    } else if (word != ".visible" && word != ".extern" && word != ".weak" && word != ";") {
      in.reject("unknown directive");
    }
  }
}

std::string_view ptx_in_fatbin(const void* wrapper, int capability) {
  constexpr uint32_t kMagic = 0xba55ed50;
  constexpr uint16_t kPtxEntry = 1;
  constexpr std::string_view kTarget = ".target sm_";

  const auto* image = field<const char*>(static_cast<const char*>(wrapper), 8);
  if (field<uint32_t>(image, 0) != kMagic) fail("the program registered an unknown kind of fatbin");
  const char* entry = image + field<uint16_t>(image, 6);
  const char* end = entry + field<uint64_t>(image, 8);

  std::string_view best;
  long best_target = 0;
  while (entry < end) {
    const char* payload = entry + field<uint32_t>(entry, 4);
    const auto size = field<uint64_t>(entry, 8);
    if (field<uint16_t>(entry, 0) == kPtxEntry) {
      const std::string_view text(payload, strnlen(payload, size));
      const size_t at = text.find(kTarget);
      const long target = at == std::string_view::npos
                              ? 0
                              : std::strtol(payload + at + kTarget.size(), nullptr, 10);
      if (target > best_target && target <= capability) {
        best = text;
        best_target = target;
      }
    }
    entry = payload + size;
  }
  if (best.empty()) {
    fail(
        fmt::format("the program holds no plain PTX for sm_{}: compile for compute_80 with "
                    "--no-compress",
                    capability));
  }
  return best;
}

}  // namespace gpusim
