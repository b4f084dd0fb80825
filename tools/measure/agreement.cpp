#include "tools/measure/agreement.h"

#include <fmt/format.h>

#include <set>

#include "tools/measure/row_error.h"

namespace dither {
namespace {

std::string variants_of(const Trial& trial) {
  std::set<std::string> variants;
  for (const Launch& launch : trial.launches()) variants.insert(launch.variant);
  return fmt::format("{}", fmt::join(variants, "+"));
}

}  // namespace

Figures agreement(Device& gpu, Device& cpu, const Case& one) {
  const Trial tried(gpu, one.recipe);
  tried.executor().run();
  const Trial reference(cpu, one.recipe);
  reference.executor().run();

  Figures worst;
  double most = -1;
  for (std::size_t i = 0; i < tried.results().size(); ++i) {
    const auto& [name, tensor, limit] = tried.results()[i];
    const double error = worst_row_error(
        tried.values(tensor), reference.values(reference.results().at(i).tensor), tensor.cols);
    if (error / limit <= most) continue;
    most = error / limit;
    worst = {{"case", one.name},     {"variant", variants_of(tried)},
             {"worst_result", name}, {"error", error},
             {"limit", limit},       {"verdict", error <= limit ? "ok" : "WRONG"}};
  }
  return worst;
}

}  // namespace dither
