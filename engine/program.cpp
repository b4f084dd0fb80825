#include "engine/program.h"

#include <fmt/core.h>

#include <algorithm>

namespace dither {

Index Launch::bytes() const {
  Index sum = 0;
  for (const Access& access : accesses) {
    sum += access.tensor.bytes() * (access.reads && access.writes ? 2 : 1);
  }
  return sum;
}

void Program::move_last_to(std::size_t place) {
  std::rotate(launches_.begin() + static_cast<Index>(place), launches_.end() - 1, launches_.end());
}

void Program::append(Launch launch, const Source& source) {
  const bool cpu = backend_ == Backend::cpu;
  launch.variant = cpu ? "cpu" : source.cuda_variant;
  launch.source = fmt::format("kernels/{}/{}", source.folder, cpu ? "cpu.cpp" : source.cuda_file);
  launch.phase = phases() - 1;
  launch.section = section_;
  launches_.push_back(std::move(launch));
}

}  // namespace dither
