#include "kernels/patches/patches.h"

#include "kernels/core/random.h"
#include "test/support/rig.h"

namespace dither::test {
namespace {

TEST_CASE("Philox gives Random123's known answers", "[host]") {
  const auto words = [](Words w) { return std::vector{w.a, w.b, w.c, w.d}; };
  CHECK(words(philox({0, 0, 0, 0}, 0)) == words({0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  CHECK(words(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0a4093822)) ==
        words({0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST_CASE("normal draws have the right moments, and neighbours are unrelated", "[host]") {
  std::vector<float> values((1 << 20) + 3);
  Random{7, Purpose::noise, 1, 2}.fill_normal(values);
  const auto mean_of = [&](auto term) {
    double sum = 0;
    for (std::size_t i = 2; i < values.size(); ++i) sum += term(i);
    return sum / static_cast<double>(values.size());
  };
  // Four standard errors each.
  CHECK(std::abs(mean_of([&](auto i) { return values[i]; })) < 0.004);
  CHECK(std::abs(mean_of([&](auto i) { return std::pow(values[i], 2); }) - 1) < 0.006);
  CHECK(std::abs(mean_of([&](auto i) { return std::pow(values[i], 4); }) - 3) < 0.04);
  CHECK(std::abs(mean_of([&](auto i) { return values[i] * values[i - 1]; })) < 0.004);
  CHECK(std::abs(mean_of([&](auto i) { return values[i] * values[i - 2]; })) < 0.004);
}

// Box and Muller's transform in double, on the generator's own words.
double reference_normal(const Random& random, Index i) {
  const Words words = random.words(i / 4);
  const double radius = std::sqrt(-2 * std::log(double{to_uniform(i % 4 < 2 ? words.a : words.c)}));
  const double angle = 2 * std::numbers::pi * to_uniform(i % 4 < 2 ? words.b : words.d);
  return radius * (i % 2 == 0 ? std::cos(angle) : std::sin(angle));
}

TEST_CASE("bytes become flipped, noised patches", "[kernels]") {
  const PatchGrid grid = GENERATE(PatchGrid{21, 7}, PatchGrid{8, 4}, PatchGrid{3, 1},
                                  PatchGrid{48, 16}, PatchGrid{64, 32});
  const bool drawn = GENERATE(true, false);
  CAPTURE(grid.patch_size, drawn);
  const Index size = grid.image_size;
  const Index p = grid.patch_size;
  const Shape shape = grid.shape(3);
  const Array images = tabulate({3, 1, 3 * size * size}, [](Index b, Index, Index c) {
    return static_cast<double>((c * c / 7 + 13 * c + 101 * b) % 256);
  });
  const Array flips = tabulate({3}, [](Index b, Index, Index) { return b == 1; });
  const Array t = normals({3}, 1, DType::f32, 0.2, 0.5);
  const Array given = normals(shape, 2, DType::f32);

  Array clean(shape), noised(shape);
  each_place({3 * Index{3}, size, size}, [&](Index plane, Index y, Index x) {
    const Index b = plane / 3;
    const Index token = y / p * (size / p) + x / p;
    const Index value = (plane % 3 * p + y % p) * p + x % p;
    const Index from = (plane % 3 * size + y) * size + (flips(b) == 1 ? size - 1 - x : x);
    const double noise =
        drawn ? reference_normal({5, Purpose::noise, 77, 40 + b}, token * shape.cols + value)
              : given(b, token, value);
    clean(b, token, value) = images(b, 0, from) / 127.5 - 1;
    noised(b, token, value) = t(b) * clean(b, token, value) + (1 - t(b)) * noise;
  });

  const Tensor got_noised = blank(shape);
  const Tensor got_clean = blank(shape, DType::f32);
  launch(kernels::NoisedPatches{in(put(images, DType::u8)), in(put(flips, DType::u8)),
                                in(put(t, DType::f32)), in(put(Array({}, 77), DType::i64)),
                                in(drawn ? Tensor{} : put(given, DType::f32)), out(got_noised),
                                out(got_clean), grid, 5, 40});
  check_rounded_once(got_clean, clean);
  check_rounded_once(got_noised, noised);
}

}  // namespace
}  // namespace dither::test
