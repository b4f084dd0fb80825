#include "optim/optimizer.h"

#include <algorithm>
#include <array>

#include "engine/executor.h"
#include "optim/newton_schulz.h"
#include "test/support/rig.h"

namespace dither::test {
namespace {

Array transposed(const Array& x) {
  return tabulate({1, x.cols, x.rows}, [&](Index, Index r, Index c) { return x(0, c, r); });
}

Array times(const Array& a, const Array& b) {
  Array result({1, a.rows, b.cols});
  each_place({a.rows, a.cols, b.cols},
             [&](Index i, Index k, Index j) { result(0, i, j) += a(0, i, k) * b(0, k, j); });
  return result;
}

Array mix(double alpha, const Array& a, double beta, const Array& b) {
  return tabulate(a, [&](auto... at) { return alpha * a(at...) + beta * b(at...); });
}

// The plain form, in double.
Array reference_newton_schulz(Array x) {
  if (x.rows > x.cols) return transposed(reference_newton_schulz(transposed(x)));
  double squares = 0;
  for (const double value : x.values) squares += value * value;
  x = mix(1 / (std::sqrt(squares) + 1e-7), x, 0, x);
  for (const auto& [a, b, c] :
       {std::array{8.28721201814563, -23.595886519098837, 17.300387312530933},
        {4.107059111542203, -2.9478499167379106, 0.5448431082926601},
        {3.9486908534822946, -2.908902115962949, 0.5518191394370137},
        {3.3184196573706015, -2.488488024314874, 0.51004894012372},
        {2.300652019954817, -1.6689039845747493, 0.4188073119525673}}) {
    const Array r = times(x, transposed(x));
    const Array z = mix(b / std::pow(1.05, 3), r, c / std::pow(1.05, 5), times(r, r));
    x = mix(a / 1.05, x, 1, times(z, x));
  }
  return x;
}

// By repeated squaring of the Gram matrix; at most 4% too large.
double largest_singular_value(const Array& x) {
  Array power = times(transposed(x), x);
  for (int i = 0; i < 6; ++i) power = times(power, power);
  double trace = 0;
  for (Index i = 0; i < power.rows; ++i) trace += power(0, i, i);
  return std::pow(trace, 1.0 / 128);
}

// Three layers of one weight, with another between them, so that the stack has gaps.
struct Bench {
  Bench(const WeightSpec& spec, const OptimizerConfig& config) : parameters(device().backend()) {
    parameters.add_layers(3, [&](Index layer) {
      weights.push_back(parameters.add(std::to_string(layer), spec));
      parameters.add("between" + std::to_string(layer), {16, 16});
    });
    optimizer.emplace(parameters, config, inbox);
    Program program(device().backend());
    optimizer->trace(program);
    executor.emplace(device(), std::move(program), ExecutorOptions{.reuse_memory = false});
  }

  void step(Index number, const std::function<Array(int)>& gradient_of_layer) {
    for (int layer = 0; layer < 3; ++layer)
      put_into(weights[layer].gradient, gradient_of_layer(layer));
    optimizer->stage(device(), number);
    inbox.send(device());
    executor->run();
  }

  Parameters parameters;
  std::vector<Weight> weights;
  Inbox inbox;
  std::optional<Optimizer> optimizer;
  std::optional<Executor> executor;
};

TEST_CASE("Adam with muP, the moving average and the rounded copy", "[optim]") {
  const Role role = GENERATE(Role::edge, Role::hidden, Role::core);
  const double size = GENERATE(1.0, 1e-10);  // at the second, epsilon matters
  const Shape shape{1, 48, 352};
  Bench bench({shape.rows, shape.cols, role},
              {.adam_rate = 0.01, .ema_decay = 0.9, .ema_start = 2});
  const double rate = 0.01 * (role == Role::edge ? 1 : 256.0 / 352);

  Array weight(shape), average(shape), m(shape), v(shape);
  for (int step = 1; step <= 5; ++step) {
    const auto gradient = [&](int layer) {
      return normals(shape, 3 * step + layer, DType::f32, size);
    };
    bench.step(step, gradient);
    const Array g = gradient(2);
    each_place(shape, [&](auto... at) {
      m(at...) = 0.9 * m(at...) + 0.1 * g(at...);
      v(at...) = 0.95 * v(at...) + 0.05 * g(at...) * g(at...);
      weight(at...) -= rate * m(at...) / (1 - std::pow(0.9, step)) /
                       (std::sqrt(v(at...) / (1 - std::pow(0.95, step))) + 1e-10);
    });
    average = step <= 2 ? weight : mix(0.9, average, 0.1, weight);

    const Weight& last = bench.weights[2];
    const Tensor averaged = last.master.within(bench.optimizer->averages());
    check_rounded_once(last.master, weight);
    check_rounded_once(averaged, average);
    check_rounded_once(last.compute, fetch(last.master), 0);
    CHECK((fetch(averaged).values == fetch(last.master).values) == (step <= 2));
  }
}

TEST_CASE("Muon follows the plain form in double", "[optim]") {
  // Wide, tall, three square ones, and one longer than a slice.
  const WeightSpec spec =
      GENERATE(WeightSpec{32, 80, Role::core}, WeightSpec{112, 48, Role::core},
               WeightSpec{96, 32, Role::core, 3}, WeightSpec{16, 1040, Role::core});
  const MuonScale kind = GENERATE(MuonScale::spectral, MuonScale::rms);
  const NewtonSchulzForm form = GENERATE(NewtonSchulzForm::gram, NewtonSchulzForm::plain);
  CAPTURE(spec.rows, spec.cols, kind, form);
  Bench bench(spec, {.muon = true, .muon_scale = kind, .newton_schulz = form});
  const Shape shape{1, spec.rows, spec.cols};
  const Shape part{1, spec.rows / spec.matrices, spec.cols};
  const auto rows = static_cast<double>(part.rows);
  const auto cols = static_cast<double>(part.cols);
  const double rate = kind == MuonScale::spectral ? 4e-3 * std::sqrt(rows / cols)
                                                  : 4e-4 * 0.2 * std::sqrt(std::max(rows, cols));

  Array weight(shape), m(shape);
  for (int step = 1; step <= 3; ++step) {
    // Well conditioned, and with another norm for each matrix.
    const auto gradient = [&](int layer) {
      const Array noise = normals(shape, 3 * step + layer, DType::f32);
      return tabulate(shape, [&](Index, Index r, Index c) {
        const Index size = 1 + r / part.rows;
        return static_cast<double>(size) * (noise(0, r, c) + (r % part.rows == c ? 16 : 0));
      });
    };
    bench.step(step, gradient);
    m = mix(0.95, m, 1, gradient(2));
    const Array u = mix(1, gradient(2), 0.95, m);
    for (Index first = 0; first < spec.rows; first += part.rows) {
      const Array direction = reference_newton_schulz(
          tabulate(part, [&](Index, Index r, Index c) { return u(0, first + r, c); }));
      each_place(part, [&](Index, Index r, Index c) {
        weight(0, first + r, c) -= rate * direction(0, r, c);
      });
    }
    // Each step multiplies an early rounding by up to its slope, some 30 times in all.
    const double limit = on_cuda() ? 30 * unit_roundoff(DType::f16) : 1e-5;
    const Weight& last = bench.weights[2];
    CHECK(relative_error(fetch(last.master), weight) < limit);
    check_rounded_once(last.compute, fetch(last.master), 0);
    check_rounded_once(last.master.within(bench.optimizer->averages()), fetch(last.master), 0);
    check_rounded_once(bench.optimizer->state()[2].tensor, m);
  }
}

TEST_CASE("Muon stays finite and bounded on hard gradients", "[optim]") {
  const Index rows = GENERATE(64, 160);
  const double size = GENERATE(0.0, 1e-12, 1.0, 1e6);
  const Index rank = GENERATE(1, 64);
  CAPTURE(rows, size, rank);
  Bench bench({rows, 64, Role::core}, {.muon = true, .muon_rate = 1});
  const Array g =
      times(normals({1, rows, rank}, 1, DType::f32), normals({1, rank, 64}, 2, DType::f32));
  bench.step(1, [&](int) { return mix(size, g, 0, g); });

  const double got = largest_singular_value(fetch(bench.weights[0].master)) /
                     std::sqrt(static_cast<double>(rows) / 64);
  const double expected =
      largest_singular_value(reference_newton_schulz(mix(1.95 * size, g, 0, g)));
  // Five steps leave singular values anywhere within about 15% of 1, and rounding decides where.
  CHECK(got < 1.2);
  CHECK(std::abs(got - expected) <= 0.25 * expected);
}

}  // namespace
}  // namespace dither::test
