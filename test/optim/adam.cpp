#include "test/optim/reference.h"

namespace dither::test {
namespace {

TEST_CASE("Adam with muP, the moving average and the rounded copy", "[optim]") {
  const Role role = GENERATE(Role::edge, Role::hidden, Role::core);
  const double size = GENERATE(1.0, 1e-10);  // at the second, epsilon matters
  const Shape shape{1, 48, 352};
  Bench bench({shape.rows, shape.cols, role},
              {.adam_rate = 0.01, .ema_decays = {0.9}, .ema_start = 2});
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
    const double norm = std::hypot(frobenius(gradient(0)), frobenius(gradient(1)), frobenius(g));
    check_rounded_once(bench.squared_norm, Array({}, norm * norm));
    check_rounded_once(last.compute, fetch(last.master), 0);
    CHECK((fetch(averaged).values == fetch(last.master).values) == (step <= 2));
  }
}

TEST_CASE("Adam with all of its options", "[optim]") {
  const Shape shape{1, 32, 512};
  Bench bench({shape.rows, shape.cols, Role::hidden},
              {.adam_rate = 0.02,
               .beta1 = 0.8,
               .beta2 = 0.9999,
               .epsilon = 0.1,
               .weight_decay = 10,
               .clip_norm = 500,  // which the third step is the first to pass
               .schedule = {2, RateSchedule::Decay::linear, 6, 0.2},
               .ema_decays = {0.9, 0.5, 0},
               .ema_start = 1,
               .measure_updates = true});
  const std::array shares{0.5, 1.0, 0.8, 0.6, 0.4, 0.2, 0.2};

  const Shape all{3, shape.rows, shape.cols};
  Array weight(all), m(all), v(all);
  std::vector averages(3, weight);
  for (int step = 1; step <= std::ssize(shares); ++step) {
    const Array raw = normals(all, step, DType::f32, step);
    bench.step(step, [&](int layer) {
      return tabulate(shape, [&](Index, Index r, Index c) { return raw(layer, r, c); });
    });
    CHECK((frobenius(raw) > 500) == (step >= 3));
    const Array g = mix(std::min(500 / frobenius(raw), 1.0), raw, 0, raw);
    const double rate = shares[step - 1] * 0.02 * 256 / 512;
    const Array before = weight;
    each_place(all, [&](auto... at) {
      m(at...) = 0.8 * m(at...) + 0.2 * g(at...);
      v(at...) = 0.9999 * v(at...) + 0.0001 * g(at...) * g(at...);
      weight(at...) -= rate * (10 * weight(at...) +
                               m(at...) / (1 - std::pow(0.8, step)) /
                                   (std::sqrt(v(at...) / (1 - std::pow(0.9999, step))) + 0.1));
    });

    const Tensor stack = bench.parameters.stacks().front().master;
    check_rounded_once(stack, weight);
    for (std::size_t i = 0; i < averages.size(); ++i) {
      const double decay = step == 1 ? 0 : bench.optimizer->config().ema_decays[i];
      averages[i] = mix(decay, averages[i], 1 - decay, weight);
      check_rounded_once(stack.within(bench.optimizer->averages(i)), averages[i]);
    }
    const Array updates = fetch(bench.squared_updates);
    CHECK(std::abs(std::sqrt(updates(0, 0, 0)) / frobenius(mix(1, weight, -1, before)) - 1) < 1e-5);
    CHECK(updates(0, 0, 1) == 0);
  }
}

TEST_CASE("the rates' schedules", "[host]") {
  using Decay = RateSchedule::Decay;
  CHECK(RateSchedule{}.at(1) == 1);
  CHECK(RateSchedule{4}.at(1) == 0.25);
  CHECK(RateSchedule{4, Decay::constant, 8}.at(1'000'000) == 1);
  const RateSchedule cosine{10, Decay::cosine, 40, 0.2};
  CHECK(cosine.at(10) == 1);
  CHECK(std::abs(cosine.at(20) - 0.8) < 1e-15);
  CHECK(std::abs(cosine.at(25) - 0.6) < 1e-15);
  CHECK(cosine.at(40) == 0.2);
  CHECK(cosine.at(70) == 0.2);
}

}  // namespace
}  // namespace dither::test
