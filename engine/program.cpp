#include "engine/program.h"

#include <fmt/format.h>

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

void Program::choose(const std::string& name, const Variants& variants) {
  if (backend_ == Backend::cpu || variants.size() == 1) return variants.front().trace();
  const Variant& variant = kernels_.pick(name, variants);
  if (std::ranges::count(choices_, name, &Choice::name) == 0) {
    choices_.push_back({name, {}, variant.name, scope_.choices.size()});
    for (const Variant& one : variants) choices_.back().variants.emplace_back(one.name, one.family);
  }
  Scope inner{scope_.choices, variant.name};
  inner.choices.push_back(name);
  trace_within(std::move(inner), variant.trace);
}

void Program::trace_within(Scope scope, const std::function<void()>& trace) {
  std::swap(scope_, scope);
  trace();
  scope_ = std::move(scope);
}

void Program::move_last_to(std::size_t place) {
  std::rotate(launches_.begin() + static_cast<Index>(place), launches_.end() - 1, launches_.end());
}

void Program::append(Launch launch, const Source& source) {
  const bool cpu = backend_ == Backend::cpu;
  launch.scope = cpu ? Scope{.variant = "cpu"} : scope_;
  if (source.folder != nullptr)
    launch.source = fmt::format("kernels/{}/{}", source.folder, cpu ? "cpu.cpp" : source.cuda_file);
  launch.phase = phases() - 1;
  launch.section = section_;
  launches_.push_back(std::move(launch));
}

}  // namespace dither
