// Newton-Schulz on the gradients of a model that has learnt something, whose singular values fall
// off far more steeply than a random matrix's.
#include <algorithm>
#include <numeric>

#include "test/optim/reference.h"
#include "tools/training/trainer.h"

namespace dither::test {
namespace {

// Of stripes whose width follows from the label.
std::vector<Array> gradients_after_training() {
  const std::unique_ptr<Device> cpu = open_cpu();
  StepSettings settings;
  settings.model = {
      .heads = 1, .head_dim = 64, .layers = 1, .image_size = 16, .patch_size = 4, .classes = 4};
  settings.optimizer.muon = true;
  settings.batch_size = 16;
  Trainer trainer(*cpu, settings);
  const Parameters& parameters = trainer.model().parameters();
  parameters.initialise(*cpu, 0);
  std::vector<float> losses;
  for (Index step = 1; step <= 150; ++step) {
    trainer.send_batch(step, [&](const FlowBatch& batch) {
      for (int i = 0; i < std::ssize(batch.labels); ++i) batch.labels[i] = i % 4;
      for (std::size_t i = 0; i < batch.images.size(); ++i) {
        batch.images[i] = (i + step) / (2 + i / 768 % 4) % 2 * 200 + i % 7;
      }
      draw_times_and_flips(batch, 0, step);
    });
    trainer.start_step();
    losses.push_back(trainer.finish_step().loss);
  }
  REQUIRE(std::reduce(losses.end() - 20, losses.end()) <
          0.8 * std::reduce(losses.begin(), losses.begin() + 20));

  std::vector<Array> gradients;
  for (const Weight& weight : parameters.weights()) {
    if (weight.role != Role::core || weight.matrices > 1) continue;
    const std::vector<float> values = cpu->download<float>(weight.gradient);
    std::ranges::copy(values, gradients.emplace_back(weight.gradient.shape()).values.begin());
  }
  return gradients;
}

// By Jacobi's rotations of the rows, from the smallest up.
std::vector<double> singular_values(Array x) {
  if (x.rows > x.cols) x = transposed(x);
  const auto dot = [&](Index i, Index j) {
    return std::inner_product(&x(0, i), &x(0, i) + x.cols, &x(0, j), 0.0);
  };
  each_place({8, x.rows, x.rows}, [&](Index, Index i, Index j) {
    if (j >= i) return;
    const double angle = std::atan2(2 * dot(i, j), dot(j, j) - dot(i, i)) / 2;
    const double cosine = std::cos(angle), sine = std::sin(angle);
    for (Index c = 0; c < x.cols; ++c) {
      const double a = x(0, j, c), b = x(0, i, c);
      x(0, j, c) = cosine * a + sine * b;
      x(0, i, c) = cosine * b - sine * a;
    }
  });
  std::vector<double> values(x.rows);
  for (Index i = 0; i < x.rows; ++i) values[i] = std::sqrt(dot(i, i));
  std::ranges::sort(values);
  return values;
}

// As the gram-newton-schulz package rounds: to bf16 at both ends, and to fp16 after each product.
Array in_published_arithmetic(const Array& u) {
  if (u.rows > u.cols) return transposed(in_published_arithmetic(transposed(u)));
  const auto product = [](double alpha, const Array& a, const Array& b, double beta,
                          const Array& c) {
    return rounded(mix(alpha, times(a, b), beta, c), DType::f16);
  };
  const Array unit = tabulate({1, u.rows, u.rows}, [](Index, Index r, Index c) { return r == c; });
  const bool square = u.rows == u.cols;
  Array x = rounded(u, DType::bf16), r = unit, q = unit;
  x = rounded(mix(1 / (frobenius(x) + 1e-7), x, 0, x), DType::f16);
  const Coefficients steps = polar_express_steps();
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const auto [a, b, c] = steps[i];
    if (square || i == 0 || i == 2) r = product(1, x, transposed(x), 0, unit);
    const Array z = product(c, r, r, b, r);
    if (square) {
      x = product(1, z, x, a, x);
      continue;
    }
    q = product(1, q, z, a, q);
    const Array half = product(1, r, z, a, r);
    r = product(1, z, half, a, half);
    if (i == 1 || i == 4) x = product(1, std::exchange(q, unit), x, 0, x);
  }
  return rounded(x, DType::bf16);
}

TEST_CASE("on real gradients, singular values are as near to double's as the published trainer's",
          "[optim]") {
  for (const Array& gradient : gradients_after_training()) {
    const std::vector<double> before = singular_values(gradient);
    CHECK(before.back() > 30 * before.front());
    const Array u = mix(1.95, gradient, 0, gradient);
    const Array exact = reference_newton_schulz(u);
    const std::vector<double> right = singular_values(exact);
    const auto distance = [&](const Array& x) {
      const std::vector<double> values = singular_values(x);
      double squares = 0;
      for (std::size_t i = 0; i < values.size(); ++i) squares += std::pow(values[i] - right[i], 2);
      return std::sqrt(squares / static_cast<double>(values.size()));
    };
    const Array published = in_published_arithmetic(u);

    const WeightSpec spec{gradient.rows, gradient.cols, Role::core};
    const OptimizerConfig config{.muon = true};
    for (const Variation& variation : Bench::variations(spec, config)) {
      Bench bench(spec, config, variation.kernels);
      bench.step(1, [&](int) { return gradient; });
      const Array weight = fetch(bench.weights[0].master);
      const Array got = mix(-1 / config.effective_rate(spec), weight, 0, weight);
      CAPTURE(gradient.rows, gradient.cols, variation.name);
      // Two runs of the same arithmetic differ by this much in their luck.
      CHECK(distance(got) < 1.5 * distance(published));
      CHECK(relative_error(got, exact) < relative_error(published, exact));
    }
  }
}

}  // namespace
}  // namespace dither::test
