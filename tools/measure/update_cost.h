// What one update of some weights costs, by itself.
#pragma once

#include <map>
#include <set>

#include "tools/measure/tally.h"
#include "tools/trials/timing.h"
#include "tools/trials/trial.h"

namespace dither {

// Makes the weights, in the trial that owns them.
using WeightMaker = std::function<const Parameters&(Trial&)>;

struct UpdateCost {
  Timings whole;
  std::map<std::string, Timings> sections;
  Index state_bytes = 0;
  Total total;
  KernelChoices kernels;
  std::set<std::pair<Index, Index>> muon_matrices;  // their rows and columns
};

UpdateCost measure_update(Device& device, const WeightMaker& weights, const OptimizerConfig& config,
                          const KernelChoices& kernels, Index repeats);

// ‖D − U Vᵀ‖ / ‖U Vᵀ‖, for the direction D that Muon really takes on a Gaussian gradient U S Vᵀ.
class PolarDistance {
 public:
  // The largest among Muon's matrices. Those of more than 2²⁵ values would take minutes, and are
  // left out.
  std::optional<double> worst(Device& device, const UpdateCost& cost,
                              const OptimizerConfig& config);

 private:
  double of(Device& device, Index rows, Index cols, const OptimizerConfig& config,
            const KernelChoices& kernels);

  std::map<std::pair<Index, Index>, std::vector<double>> exact_;
};

}  // namespace dither
