#include "test/gpusim/ptx/fatbin.h"

#include <elf.h>

#include <cstdlib>
#include <cstring>
#include <vector>

#include "test/gpusim/core/fail.h"

namespace gpusim {
namespace {

template <class T>
T field(const char* record, size_t offset) {
  T value;
  std::memcpy(&value, record + offset, sizeof value);
  return value;
}

enum Kind : uint16_t { kPtx = 1, kMachineCode = 2 };

struct Image {
  int capability;
  std::string_view payload;
};

std::vector<Image> images_in(const void* wrapper, Kind kind) {
  constexpr uint32_t kMagic = 0xba55ed50;
  const auto* fatbin = field<const char*>(static_cast<const char*>(wrapper), 8);
  if (field<uint32_t>(fatbin, 0) != kMagic)
    fail("the program registered an unknown kind of fatbin");
  const char* entry = fatbin + field<uint16_t>(fatbin, 6);
  const char* end = entry + field<uint64_t>(fatbin, 8);
  std::vector<Image> images;
  while (entry < end) {
    const std::string_view payload(entry + field<uint32_t>(entry, 4), field<uint64_t>(entry, 8));
    if (field<uint16_t>(entry, 0) == kind) images.push_back({field<int>(entry, 28), payload});
    entry = payload.end();
  }
  return images;
}

// The section .nv.info is a list of attributes, one of which pairs a symbol with its registers.
uint32_t registers_in_elf(const char* elf, std::string_view kernel) {
  constexpr uint8_t kHasLength = 4;
  constexpr uint8_t kRegisterCount = 0x2f;
  const auto header = field<Elf64_Ehdr>(elf, 0);
  const auto section = [&](size_t i) {
    return field<Elf64_Shdr>(elf, header.e_shoff + i * header.e_shentsize);
  };
  const auto name = [&](size_t table, size_t offset) {
    return std::string_view(elf + section(table).sh_offset + offset);
  };
  for (size_t i = 0; i < header.e_shnum; ++i) {
    const Elf64_Shdr info = section(i);
    if (name(header.e_shstrndx, info.sh_name) != ".nv.info") continue;
    const Elf64_Shdr symbols = section(info.sh_link);
    for (size_t at = info.sh_offset; at < info.sh_offset + info.sh_size;
         at += 4 + (elf[at] == kHasLength ? field<uint16_t>(elf, at + 2) : 0)) {
      if (elf[at + 1] != kRegisterCount) continue;
      const auto symbol = field<Elf64_Sym>(
          elf, symbols.sh_offset + field<uint32_t>(elf, at + 4) * sizeof(Elf64_Sym));
      if (name(symbols.sh_link, symbol.st_name) == kernel) return field<uint32_t>(elf, at + 8);
    }
  }
  return 0;
}

}  // namespace

std::string_view ptx_in_fatbin(const void* wrapper, int capability) {
  constexpr std::string_view kTarget = ".target sm_";
  std::string_view best;
  std::pair<long, bool> best_target{};
  for (const Image& image : images_in(wrapper, kPtx)) {
    const std::string_view text = image.payload.substr(0, image.payload.find('\0'));
    const size_t at = text.find(kTarget);
    if (at == std::string_view::npos) continue;
    // Only this line tells sm_90a, which runs on no other capability, from sm_90.
    char* suffix = nullptr;
    const long number = std::strtol(&text[at + kTarget.size()], &suffix, 10);
    const std::pair target(number, *suffix == 'a');
    if (target > best_target && (target.second ? number == capability : number <= capability)) {
      best = text;
      best_target = target;
    }
  }
  if (best.empty()) {
    fail(
        fmt::format("the program holds no plain PTX that sm_{} can run: compile for compute_80, or "
                    "for compute_90a and choose --arch sm_90, with --no-compress",
                    capability));
  }
  return best;
}

uint32_t registers_in_fatbin(const void* wrapper, int capability, std::string_view mangled_name) {
  uint32_t registers = 0;
  for (const Image& image : images_in(wrapper, kMachineCode)) {
    if (image.capability != capability || !image.payload.starts_with(ELFMAG)) continue;
    registers = registers_in_elf(image.payload.data(), mangled_name);
  }
  return registers;
}

}  // namespace gpusim
