#include "engine/program.h"

#include <fmt/core.h>

#include <algorithm>

namespace dither {

Index Launch::bytes() const {
  Index sum = 0;
  for (auto access = accesses.begin(); access != accesses.end(); ++access) {
    const Tensor& view = access->tensor;
    // Newton-Schulz gives one matrix as several operands.
    const bool read_before = std::any_of(accesses.begin(), access, [&](const Access& earlier) {
      return earlier.reads && earlier.tensor.buffer() == view.buffer() &&
             earlier.tensor.offset() == view.offset() && earlier.tensor.shape() == view.shape();
    });
    if (access->reads && !read_before) sum += view.bytes();
    if (access->writes) sum += view.bytes();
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
