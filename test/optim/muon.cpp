#include <algorithm>

#include "test/optim/reference.h"
#include "tools/trials/agreement.h"

namespace dither::test {
namespace {

// Each step multiplies an early rounding by up to its slope, some 30 times in all.
double iteration_limit() { return on_cuda() ? 30 * unit_roundoff(DType::f16) : 1e-5; }

// Well conditioned, and with another norm for each of its `matrices`.
Array easy_gradient(const Shape& shape, Index matrices, int seed) {
  const Array noise = normals(shape, seed, DType::f32);
  const Index rows = shape.rows / matrices;
  return tabulate(shape, [&](Index, Index r, Index c) {
    const Index size = 1 + r / rows;
    return static_cast<double>(size) * (noise(0, r, c) + (r % rows == c ? 16 : 0));
  });
}

Array orthogonalised(const Array& u, Index matrices,
                     const Coefficients& steps = polar_express_steps()) {
  Array all(Shape{u});
  const Shape part{1, u.rows / matrices, u.cols};
  for (Index first = 0; first < u.rows; first += part.rows) {
    const Array one = reference_newton_schulz(
        tabulate(part, [&](Index, Index r, Index c) { return u(0, first + r, c); }), steps);
    each_place(part, [&](Index, Index r, Index c) { all(0, first + r, c) = one(0, r, c); });
  }
  return all;
}

TEST_CASE("Muon follows the plain form in double", "[optim]") {
  // Wide, tall, three square ones, and one longer than a slice.
  const WeightSpec spec =
      GENERATE(WeightSpec{32, 80, Role::core}, WeightSpec{112, 48, Role::core},
               WeightSpec{96, 32, Role::core, 3}, WeightSpec{16, 1040, Role::core});
  const bool defaults = GENERATE(true, false);
  const OptimizerConfig config{
      .muon = true,
      .muon_scale = defaults ? MuonScale::spectral : MuonScale::rms,
      .newton_schulz = {defaults ? NewtonSchulzForm::gram : NewtonSchulzForm::plain}};
  const Variation variation = GENERATE_REF(from_range(Bench::variations(spec, config)));
  CAPTURE(spec.rows, spec.cols, defaults, variation.name);
  Bench bench(spec, config, variation.kernels);
  const Shape shape{1, spec.rows, spec.cols};
  const double rows = static_cast<double>(spec.rows) / static_cast<double>(spec.matrices);
  const auto cols = static_cast<double>(spec.cols);
  const double rate =
      defaults ? 4e-3 * std::sqrt(rows / cols) : 4e-4 * 0.2 * std::sqrt(std::max(rows, cols));

  Array weight(shape), m(shape);
  for (int step = 1; step <= 2; ++step) {
    const auto gradient = [&](int layer) {
      return easy_gradient(shape, spec.matrices, 3 * step + layer);
    };
    bench.step(step, gradient);
    m = mix(0.95, m, 1, gradient(2));
    weight = mix(1, weight, -rate, orthogonalised(mix(1, gradient(2), 0.95, m), spec.matrices));
    const Weight& last = bench.weights[2];
    CHECK(relative_error(fetch(last.master), weight) < iteration_limit());
    check_rounded_once(last.compute, fetch(last.master), 0);
    check_rounded_once(last.master.within(bench.optimizer->averages()), fetch(last.master), 0);
    check_rounded_once(bench.optimizer->state()[2].tensor, m);
    const double norm =
        std::hypot(frobenius(gradient(0)), frobenius(gradient(1)), frobenius(gradient(2)));
    check_rounded_once(bench.squared_norm, Array({}, norm * norm));
  }
}

TEST_CASE("Muon with all of its options", "[optim]") {
  // Value and gate apart; and adaLN's chunks, which Muon otherwise leaves to Adam.
  const WeightSpec spec =
      GENERATE(WeightSpec{.rows = 96, .cols = 32, .role = Role::core, .chunks = 2},
               WeightSpec{.rows = 96, .cols = 16, .role = Role::hidden, .chunks = 6});
  const OptimizerConfig config{.muon = true,
                               .muon_rate = 0.1,
                               .momentum = 0.5,
                               .nesterov = spec.chunks == 6,
                               .newton_schulz = {.steps = 4, .coefficients = jordan()},
                               .split_core = spec.chunks == 2,
                               .chunked_hidden = spec.chunks == 6,
                               .weight_decay = 100,
                               .muon_weight_decay = 3,
                               .clip_norm = 1,
                               .schedule = {2},
                               .ema_decays = {0.75},
                               .ema_start = 1};
  const Variation variation = GENERATE_REF(from_range(Bench::variations(spec, config)));
  CAPTURE(spec.chunks, variation.name);
  Bench bench(spec, config, variation.kernels);
  const Shape shape{1, spec.rows, spec.cols};
  const double scale =
      std::sqrt(static_cast<double>(spec.rows) / static_cast<double>(spec.chunks * spec.cols));

  Array weight(shape), m(shape), average(shape);
  for (int step = 1; step <= 2; ++step) {
    const Array easy = easy_gradient(shape, spec.chunks, step);
    Array raw = mix(step * step, easy, 0, easy);
    bench.step(step, [&](int) { return raw; });
    const Array g = mix(1 / (std::sqrt(3) * frobenius(raw)), raw, 0, raw);
    m = mix(0.5, m, 1, g);
    const double rate = 0.1 * step / 2;
    const Array u = config.nesterov ? mix(1, g, 0.5, m) : m;
    weight = mix(1 - 3 * rate, weight, -rate * scale,
                 orthogonalised(u, spec.chunks, Coefficients(4, {3.4445, -4.7750, 2.0315})));
    const Array got = fetch(bench.weights[1].master);
    average = step == 1 ? got : mix(0.75, average, 0.25, got);
    CHECK(relative_error(got, weight) < iteration_limit());
    check_rounded_once(bench.weights[1].master.within(bench.optimizer->averages()), average);
    check_rounded_once(bench.optimizer->state()[1].tensor, m);
  }
}

TEST_CASE("any number of steps, in either form", "[optim]") {
  const Index steps = GENERATE(1, 2, 3, 6, 10);
  const NewtonSchulzForm form = GENERATE(NewtonSchulzForm::gram, NewtonSchulzForm::plain);
  CAPTURE(steps, form);
  Bench bench({32, 128, Role::core},
              {.muon = true, .muon_rate = 2, .newton_schulz = {form, steps}});
  const Array g = easy_gradient({1, 32, 128}, 1, 1);
  bench.step(1, [&](int) { return mix(-1, g, 0, g); });
  const Array got = fetch(bench.weights[0].master);
  CHECK(relative_error(got, orthogonalised(g, 1, polar_express_steps(steps))) < iteration_limit());
  if (steps < 10) return;
  const Array unit = tabulate({1, 32, 32}, [](Index, Index r, Index c) { return r == c; });
  CHECK(relative_error(times(got, transposed(got)), unit) < iteration_limit() / 4);
}

TEST_CASE("the Gram form restarts before rounding errors can grow", "[host]") {
  const auto lengths = [](const NewtonSchulzConfig& config) {
    std::vector<std::size_t> result;
    for (const auto& run : stable_runs(config.quintics())) result.push_back(run.size());
    return result;
  };
  using Lengths = std::vector<std::size_t>;
  CHECK(lengths({}) == Lengths{2, 3});
  CHECK(lengths({.steps = 10}) == Lengths{2, 3, 5});
  CHECK(lengths({.coefficients = jordan()}) == Lengths{2, 2, 1});
  CHECK(lengths({.steps = 2, .coefficients = continued_by_last({{40, 0, 0}})}) == Lengths{1, 1});
}

// U diag(values) Vᵀ, with U and V from a seed.
struct Spectrum {
  Array u, v;

  Spectrum(Index rows, Index cols)
      : u(reference_newton_schulz(normals({1, rows, std::min(rows, cols)}, 1),
                                  polar_express_steps(14))),
        v(reference_newton_schulz(normals({1, std::min(rows, cols), cols}, 2),
                                  polar_express_steps(14))) {}

  Array compose(const std::vector<double>& values) const {
    return times(tabulate(u, [&](Index, Index r, Index c) { return u(0, r, c) * values[c]; }), v);
  }
  // What a matrix makes of each pair of singular vectors.
  Array along(const Array& x) const { return times(times(transposed(u), x), transposed(v)); }
};

// By repeated squaring of the Gram matrix; at most 4% too large.
double largest_singular_value(const Array& x) {
  Array power = times(transposed(x), x);
  for (int i = 0; i < 6; ++i) power = times(power, power);
  double trace = 0;
  for (Index i = 0; i < power.rows; ++i) trace += power(0, i, i);
  return std::pow(trace, 1.0 / 128);
}

TEST_CASE("Muon stays finite and bounded on hard gradients", "[optim]") {
  const Index rows = GENERATE(64, 160);
  const bool usual = GENERATE(true, false);
  const WeightSpec spec{rows, 64, Role::core};
  const OptimizerConfig config{
      .muon = true,
      .muon_rate = 1,
      .newton_schulz = {.coefficients = usual ? polar_express() : jordan()}};
  const Coefficients steps =
      usual ? polar_express_steps() : Coefficients(5, {3.4445, -4.7750, 2.0315});
  const Spectrum spectrum(rows, 64);
  // Each layer gets its own: of rank 1, with values spread over six decades, and flat.
  std::vector<Array> shapes;
  for (const double ratio : {0.0, 0.8, 1.0}) {
    std::vector<double> values(64);
    for (int i = 0; i < 64; ++i) values[i] = std::pow(ratio, i);
    shapes.push_back(spectrum.compose(values));
  }

  for (const double size : usual ? std::vector{0.0, 1e-12, 1.0, 1e6} : std::vector{1.0}) {
    const auto gradient = [&](int layer) { return mix(size, shapes[layer], 0, shapes[layer]); };
    std::vector<Array> expected;
    expected.reserve(shapes.size());
    for (const Array& shape : shapes) {
      expected.push_back(reference_newton_schulz(mix(1.95 * size, shape, 0, shape), steps));
    }
    for (const Variation& variation : Bench::variations(spec, config)) {
      Bench bench(spec, config, variation.kernels);
      bench.step(1, gradient);
      for (int layer = 0; layer < 3; ++layer) {
        CAPTURE(rows, usual, size, variation.name, layer);
        const Array weight = fetch(bench.weights[layer].master);
        const Array got = mix(-std::sqrt(64 / static_cast<double>(rows)), weight, 0, weight);
        // Five steps leave singular values anywhere within about 15% of 1, and rounding decides
        // where.
        const double largest = largest_singular_value(got),
                     right = largest_singular_value(expected[layer]);
        CHECK(largest < (usual ? 1.2 : 1.26));
        CHECK(std::abs(largest - right) <= 0.25 * right);
        if (size < 1) continue;
        const Array errors = spectrum.along(mix(1, got, -1, expected[layer]));
        double squares = 0;
        for (int i = 0; i < 64; ++i) squares += std::pow(errors(0, i, i), 2);
        CHECK(std::sqrt(squares / 64) < (on_cuda() ? 0.02 : 1e-4));
      }
    }
  }
}

TEST_CASE("a symmetric product's mirrored tiles", "[optim]") {
  // Past one tile of either kernel, and a multiple of none.
  const WeightSpec spec =
      GENERATE(WeightSpec{272, 336, Role::core}, WeightSpec{300, 264, Role::core});
  const Case one{"mirrored", [&](Trial& trial) {
                   auto& parameters = trial.own<Parameters>(trial.backend());
                   const Weight weight = parameters.add("weight", spec);
                   trial.update(parameters, {.muon = true, .newton_schulz = {.steps = 2}});
                   trial.result("weight", weight.master, iteration_limit() / 4);
                 }};
  for (const Figures& row : agreement(device(), *open_cpu(), one, variations_of(one.recipe))) {
    INFO(row.dump());
    CHECK(row["verdict"] == "ok");
  }
}

}  // namespace
}  // namespace dither::test
