#include "optim/newton_schulz.h"

#include <algorithm>
#include <array>
#include <span>

#include "engine/launches.h"
#include "kernels/muon/muon.h"

namespace dither {
namespace {

struct Quintic {
  float a, b, c;
};

// Evaluated at x / 1.05, so that rounding cannot push a singular value out of the polynomial's
// range.
constexpr Quintic with_margin(double a, double b, double c) {
  constexpr double kSquare = 1.05 * 1.05;
  return {static_cast<float>(a / 1.05), static_cast<float>(b / 1.05 / kSquare),
          static_cast<float>(c / 1.05 / kSquare / kSquare)};
}

// Polar Express (Amsel et al., arXiv 2505.16932).
constexpr std::array kSteps{
    with_margin(8.28721201814563, -23.595886519098837, 17.300387312530933),
    with_margin(4.107059111542203, -2.9478499167379106, 0.5448431082926601),
    with_margin(3.9486908534822946, -2.908902115962949, 0.5518191394370137),
    with_margin(3.3184196573706015, -2.488488024314874, 0.51004894012372),
    with_margin(2.300652019954817, -1.6689039845747493, 0.4188073119525673),
};

// Rounding gives R small negative eigenvalues, which grow without bound. Forming R anew clears
// them.
constexpr std::size_t kRestartAfter = 2;

// A tall X is treated as its transpose by swapping sides in the products, so nothing is copied.
class Iteration {
 public:
  Iteration(Program& program, const Tensor& x)
      : program_(program), tall_(x.rows > x.cols), side_(std::min(x.rows, x.cols)) {}

  Tensor plain(Tensor x) const {
    for (const Quintic& step : kSteps) x = apply(polynomial(gram(x), step), x, step.a);
    return x;
  }

  // Works on the small square R, and gathers the steps in Q, so X is touched only at both ends.
  Tensor gram_form(const Tensor& x, std::span<const Quintic> steps) const {
    Tensor r = gram(x);
    Tensor q;
    for (const Quintic& step : steps) {
      // The large a·I stays out of Z, where it would swamp the rest in fp16.
      const Tensor z = polynomial(r, step);
      q = q ? product(q, z, {.beta = step.a}, q) : add_diagonal(z, step.a);
      if (&step == &steps.back()) break;
      const Tensor half = product(r, z, {.beta = step.a}, r);
      r = product(z, half, {.beta = step.a}, half);
    }
    return apply(q, x, 0);
  }

 private:
  Tensor gram(const Tensor& x) const {
    return product(x, x, {.transpose_a = tall_, .transpose_b = !tall_});
  }
  // b R + c R²
  Tensor polynomial(const Tensor& r, Quintic step) const {
    return product(r, r, {.alpha = step.c, .beta = step.b}, r);
  }
  // M X + a X, for a symmetric M
  Tensor apply(const Tensor& m, const Tensor& x, float a) const {
    Tensor result = Tensor::temporary(x.dtype, x.shape());
    matmul(program_, tall_ ? x : m, tall_ ? m : x, result, {.beta = a}, a == 0 ? Tensor{} : x);
    return result;
  }
  // All of these are polynomials in X Xᵀ, so they commute, and their products are symmetric.
  Tensor product(const Tensor& a, const Tensor& b, kernels::MatmulOptions options,
                 const Tensor& addend = {}) const {
    Tensor square = Tensor::temporary(a.dtype, {a.batch, side_, side_});
    options.symmetric = true;
    matmul(program_, a, b, square, options, addend);
    return square;
  }
  Tensor add_diagonal(const Tensor& z, float value) const {
    Tensor sum = Tensor::temporary(z.dtype, z.shape());
    program_.add([=](Binder& b) { return kernels::AddDiagonal{b.read(z), b.write(sum), value}; });
    return sum;
  }

  Program& program_;
  bool tall_;
  Index side_;
};

}  // namespace

Tensor newton_schulz(Program& program, const Tensor& x, NewtonSchulzForm form) {
  const Iteration iteration(program, x);
  if (form == NewtonSchulzForm::plain || x.rows == x.cols) return iteration.plain(x);
  const std::span steps(kSteps);
  return iteration.gram_form(iteration.gram_form(x, steps.first(kRestartAfter)),
                             steps.subspan(kRestartAfter));
}

}  // namespace dither
