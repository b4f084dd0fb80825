#include "optim/newton_schulz.h"

#include <algorithm>

namespace dither {
namespace {

// Evaluated at x / 1.05, so that rounding cannot push a singular value out of the polynomial's
// range.
Quintic with_margin(double a, double b, double c) {
  constexpr double kSquare = 1.05 * 1.05;
  return {a / 1.05, b / 1.05 / kSquare, c / 1.05 / kSquare / kSquare};
}

// A tall X is treated as its transpose by swapping sides in the products, so nothing is copied.
class Iteration {
 public:
  explicit Iteration(const Tensor& x) : tall_(x.rows > x.cols), side_(std::min(x.rows, x.cols)) {}

  Tensor plain_step(const Tensor& x, Quintic step) {
    return apply(polynomial(gram(x), step), x, step.a);
  }

  // Works on the small square R, and gathers the steps in Q, so X is touched only at both ends.
  Tensor gram_steps(const Tensor& x, std::span<const Quintic> steps) {
    Tensor r = gram(x);
    Tensor q;
    for (const Quintic& step : steps) {
      const auto a = static_cast<float>(step.a);
      // The large a·I stays out of Z, where it would swamp the rest in fp16.
      const Tensor z = polynomial(r, step);
      q = q ? product(q, z, {.beta = a}, q) : last_plus_diagonal(a);
      if (&step == &steps.back()) break;
      const Tensor half = product(r, z, {.beta = a}, r);
      r = product(z, half, {.beta = a}, half);
    }
    return apply(q, x, 0);
  }

  std::vector<PolarStep> products;

 private:
  Tensor gram(const Tensor& x) {
    return product(x, x, {.transpose_a = tall_, .transpose_b = !tall_});
  }
  // b R + c R²
  Tensor polynomial(const Tensor& r, Quintic step) {
    return product(r, r, {.alpha = static_cast<float>(step.c), .beta = static_cast<float>(step.b)},
                   r);
  }
  // M X + a X, for a symmetric M
  Tensor apply(const Tensor& m, const Tensor& x, double a) {
    products.push_back({tall_ ? x : m,
                        tall_ ? m : x,
                        a == 0 ? Tensor{} : x,
                        {.beta = static_cast<float>(a)},
                        Tensor::temporary(x.dtype, x.shape())});
    return products.back().result;
  }
  // All of these are polynomials in X Xᵀ, so they commute, and their products are symmetric.
  Tensor product(const Tensor& a, const Tensor& b, kernels::MatmulOptions options,
                 const Tensor& addend = {}) {
    options.symmetric = true;
    products.push_back(
        {a, b, addend, options, Tensor::temporary(a.dtype, {a.batch, side_, side_})});
    return products.back().result;
  }
  Tensor last_plus_diagonal(float value) {
    PolarStep& last = products.back();
    last.shift = value;
    return last.shifted = Tensor::temporary(last.result.dtype, last.result.shape());
  }

  bool tall_;
  Index side_;
};

}  // namespace

Quintics continued_by_last(const std::vector<Quintic>& first) {
  Quintics all{};
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = first[std::min(i, first.size() - 1)];
  return all;
}

Quintics polar_express() {
  return continued_by_last(
      {with_margin(8.28721201814563, -23.595886519098837, 17.300387312530933),
       with_margin(4.107059111542203, -2.9478499167379106, 0.5448431082926601),
       with_margin(3.9486908534822946, -2.908902115962949, 0.5518191394370137),
       with_margin(3.3184196573706015, -2.488488024314874, 0.51004894012372),
       with_margin(2.300652019954817, -1.6689039845747493, 0.4188073119525673),
       with_margin(1.891301407787398, -1.2679958271945868, 0.37680408948524835),
       with_margin(1.8750014808534479, -1.2500016453999487, 0.3750001645474248),
       {1.875, -1.25, 0.375}});  // which has no margin, so that it converges to 1
}

double NewtonSchulzConfig::largest_value() const {
  constexpr int kSamples = 4096;
  double largest = 0;
  for (int i = 0; i < kSamples; ++i) {
    double x = std::exp2(-16.0 * i / kSamples);
    for (const Quintic& step : quintics()) {
      x *= step.a + x * x * (step.b + x * x * step.c);
      largest = std::max(largest, std::abs(x));
    }
  }
  return largest;
}

// Rounding gives R small negative eigenvalues, and each step multiplies them by a². Forming R anew
// clears them. At this much growth, fp16's 2⁻¹¹ has become a half.
std::vector<std::span<const Quintic>> stable_runs(std::span<const Quintic> steps) {
  constexpr double kMostGrowth = 1024;
  std::vector<std::span<const Quintic>> runs;
  double growth = INFINITY;
  for (const Quintic& step : steps) {
    const double slope = std::max(step.a * step.a, 1.0);
    growth *= slope;
    if (growth > kMostGrowth) {
      runs.emplace_back(&step, 0);
      growth = slope;
    }
    runs.back() = {runs.back().data(), &step + 1};
  }
  return runs;
}

std::vector<PolarStep> newton_schulz(const Tensor& x, const NewtonSchulzConfig& config) {
  Iteration iteration(x);
  Tensor current = x;
  for (const std::span<const Quintic> run : stable_runs(config.quintics())) {
    if (config.form == NewtonSchulzForm::gram && x.rows != x.cols && run.size() > 1) {
      current = iteration.gram_steps(current, run);
    } else {
      for (const Quintic& step : run) current = iteration.plain_step(current, step);
    }
  }
  return std::move(iteration.products);
}

}  // namespace dither
