// Long sums take two launches and no atomics: one leaves a partial sum for each slice, and Sum adds
// those. All in fp32.
#pragma once

#include "kernels/core/context.h"

namespace dither::kernels {

// partials[s] = Σ (values − origin)² over slice s
struct SumSquares {
  static constexpr const char* kName = "sum_squares";
  static constexpr Source kSource{"sum"};
  In values;
  Out partials;  // slice_count(values), dense
  In origin;     // optional
};

// totals[r] = Σ terms[r, :]
struct Sum {
  static constexpr const char* kName = "sum";
  static constexpr Source kSource{"sum"};
  In terms;    // [1, rows, any]
  Out totals;  // rows, dense
};

// result = Σ parts[i] + addend, over a batch. Only the Hopper GEMM leaves such parts.
struct SumParts {
  static constexpr const char* kName = "sum_parts";
  static constexpr Source kSource{"sum"};
  In parts;
  In addend;  // optional; may be the result itself
  Out result;
};

void run(const Cpu&, const SumSquares& args);
void run(const Cpu&, const Sum& args);
void run(const Cuda& cuda, const SumSquares& args);
void run(const Cuda& cuda, const Sum& args);
void run(const Cuda& cuda, const SumParts& args);

}  // namespace dither::kernels
