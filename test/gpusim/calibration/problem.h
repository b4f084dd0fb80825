// Products of small integers, which every order of summation gets exactly right.
#pragma once

#include <algorithm>
#include <cstdint>

#include "test/gpusim/tests/support.h"

namespace gpusim::test {

enum class Major { kK, kMn };

// A matrix [rows, depth] of numbers from -2 to 2.
struct Factor {
  int rows;
  int depth;
  uint32_t seed;

  float operator()(int row, int k) const {
    uint32_t bits = (row * depth + k + seed * 7919) * 2654435761U;
    bits = (bits ^ bits >> 15) * 2246822519U;
    return static_cast<float>((bits >> 16) % 5) - 2;
  }

  template <class T>
  std::vector<T> stored(Major major) const {
    return tabulate(rows * depth, [&](int i) {
      return T(major == Major::kK ? (*this)(i / depth, i % depth) : (*this)(i % rows, i / rows));
    });
  }
};

// D = A Bᵀ + beta C, with C and D row-major.
struct Problem {
  int m, n, k;
  float beta = 0;
  Factor a{m, k, 1}, b{n, k, 2}, c{m, n, 3};

  template <class T>
  void check(const Buffer<T>& result) const {
    REQUIRE_OK(cudaGetLastError());
    const std::vector<T> d = result.read();
    const auto left = a.stored<float>(Major::kK);
    const auto right = b.stored<float>(Major::kK);
    int wrong_elements = 0;
    for (int i = 0; i < m * n; ++i) {
      float sum = beta * c(i / n, i % n);
      for (int j = 0; j < k; ++j) sum += left[i / n * k + j] * right[i % n * k + j];
      wrong_elements += static_cast<float>(d[i]) != static_cast<float>(T(sum));
    }
    CHECK(wrong_elements == 0);
  }
};

// Ragged in every direction; and with a full last step, which the zero fill cannot hide.
inline std::vector<Problem> gemm_problems() { return {{328, 264, 296, 1}, {328, 264, 320, 0}}; }

}  // namespace gpusim::test
