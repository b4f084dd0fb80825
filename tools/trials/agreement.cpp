#include "tools/trials/agreement.h"

#include "tools/trials/row_error.h"

namespace dither {

Trial::Values results_on(Device& device, const Trial::Recipe& recipe) {
  const Trial trial(device, recipe);
  trial.executor().run();
  return trial.all_values();
}

Difference worst_difference(const Trial& trial, const Trial::Values& expected) {
  Difference worst;
  for (std::size_t i = 0; i < trial.results().size(); ++i) {
    const auto& [name, tensor, limit] = trial.results()[i];
    const double error = worst_row_error(trial.values(tensor), expected.at(i), tensor.cols);
    if (error / limit >= worst.error / worst.limit) worst = {name, error, limit};
  }
  return worst;
}

Figures agreement(Device& gpu, Device& cpu, const Case& one,
                  const std::vector<Variation>& variations) {
  const Trial::Values expected = results_on(cpu, one.recipe);
  Figures rows = Figures::array();
  for (const Variation& variation : variations) {
    const Trial tried(gpu, one.recipe, variation.kernels);
    tried.executor().run();
    const Difference worst = worst_difference(tried, expected);
    rows.push_back({{"case", one.name},
                    {"variant", variation.name},
                    {"worst_result", worst.result},
                    {"error", worst.error},
                    {"limit", worst.limit},
                    {"verdict", worst.verdict()}});
  }
  return rows;
}

}  // namespace dither
