// The mean and covariance of features, in fp64, and the distance between two such Gaussians.
#pragma once

#include <span>
#include <vector>

#include "kernels/core/portable.h"

namespace dither {

struct Statistics {
  std::vector<double> mean, covariance;
  Index count = 0;  // 0 if it is not known
};

// The result depends on the features and their order alone.
class FeatureSums {
 public:
  void add(std::span<const float> features);
  // The covariance divides by n − 1.
  Statistics finish();

 private:
  void flush();

  // The sums are taken from the first features, so that a small variance does not cancel away.
  std::vector<double> origin_, sums_, products_, waiting_;
  Index count_ = 0;
};

// |μ₁ − μ₂|² + tr Σ₁ + tr Σ₂ − 2 tr √(Σ₁Σ₂), for covariances of any rank.
double frechet_distance(const Statistics& one, const Statistics& other);

}  // namespace dither
