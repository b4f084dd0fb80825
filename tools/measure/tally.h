// Launches, described and added up for tables.
#pragma once

#include <map>

#include "tools/measure/roofline.h"
#include "tools/output/figures.h"

namespace dither {

// Such as "256x256x1024 256x1024 -> 256x256x1024": what it reads, and what it writes.
std::string shapes_of(const Launch& launch);

struct Total {
  Index launches = 0;
  double flops = 0;
  Index bytes = 0;
  double floor_ms = 0;
  double ms = 0;

  void add(const Launch& launch, const std::optional<Roofline>& roofline = {}, double time = 0);
};

// Totals by some columns, in the order in which those first appear.
class Tally {
 public:
  Total& operator[](const Figures& columns);
  // Each row has its columns, and then what `describe` makes of its total.
  Figures rows(const std::function<Figures(const Total&)>& describe) const;

 private:
  std::map<std::string, std::size_t> places_;
  std::vector<std::pair<Figures, Total>> totals_;
};

// What MFU counts: the products of the forward and backward passes, each once.
double model_flops(const Program& training_step);

}  // namespace dither
