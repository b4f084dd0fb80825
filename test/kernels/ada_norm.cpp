#include "kernels/ada_norm/ada_norm.h"

#include "kernels/ada_norm/ladder/ladder.h"
#include "test/support/calculus.h"
#include "test/support/variants.h"

namespace dither::test {
namespace {

using namespace kernels;

enum Part { kShift, kScale, kGate };

// With `modulation` as [shift, scale, gate]. Returns y.
Array reference_norm(Calculus& calculus, const Calculus::Input& stream,
                     const Calculus::Input& modulation, const Array& d_y, Norm norm) {
  Array y(Shape{d_y});
  const Index width = y.cols;
  const double share = 1 / static_cast<double>(width);
  each_place({y.batch, y.rows, 1}, [&](Index b, Index r, Index) {
    Real mean = calculus.zero();
    for (Index c = 0; norm.centred && c < width; ++c) mean = mean + stream(b, r, c) * share;
    Real variance = calculus.zero();
    for (Index c = 0; c < width; ++c) variance = variance + pow(stream(b, r, c) - mean, 2) * share;
    const Real inverse = pow(variance + norm.epsilon, -0.5);
    for (Index c = 0; c < width; ++c) {
      const Real scaled = (stream(b, r, c) - mean) * inverse * (modulation(b, 0, width + c) + 1);
      y(b, r, c) = calculus.output(scaled + modulation(b, 0, c), d_y(b, r, c));
    }
  });
  return y;
}

void check_moments(const Array& moments, const Array& stream, Norm norm) {
  const double share = 1 / static_cast<double>(stream.cols);
  each_place({stream.batch, stream.rows, 1}, [&](Index b, Index r, Index) {
    double mean = 0, variance = norm.epsilon;
    for (Index c = 0; norm.centred && c < stream.cols; ++c) mean += stream(b, r, c) * share;
    for (Index c = 0; c < stream.cols; ++c) variance += std::pow(stream(b, r, c) - mean, 2) * share;
    REQUIRE(std::abs(moments(b, r, 0) - mean) < 4e-6 * std::sqrt(variance));
    REQUIRE(std::abs(moments(b, r, 1) * std::sqrt(variance) - 1) < 4e-6);
  });
}

void check_ada_norm(Shape shape, Norm norm, bool has_branch, bool has_later_readers, double size) {
  const Index width = shape.cols;
  const Array x = normals(shape, 1, compute(), size, size / 2);
  const Array branch = normals(shape, 2, compute(), size);
  const Array modulation = normals({shape.batch, 1, 3 * width}, 3);
  const Array d_y = normals(shape, 4);
  const Array d_stream = has_later_readers ? normals(shape, 5) : Array(shape);
  const auto gate_at = [&](Index b, Index c) { return modulation(b, 0, kGate * width + c); };

  const Tensor modulations = put(modulation);
  const Tensor d_modulations = blank(modulation);
  const auto part = [&](const Tensor& all, Part which) {
    return which == kGate && !has_branch ? Tensor{} : all.columns(which * width, width);
  };
  const Tensor input = put(x);
  const Tensor addend = has_branch ? put(branch) : Tensor{};
  Tensor stream, moments;
  Calculus calculus;
  const Array exact_sum = tabulate(shape, [&](Index b, Index r, Index c) {
    return x(b, r, c) + gate_at(b, c) * branch(b, r, c);
  });
  std::vector<std::pair<const char*, Tensor>> ys;
  Array stored;
  // The shipped kernel is the last, so the backward pass starts from what that has left.
  for (const Rung<AdaNorm>& rung : rungs_under_test(norm_ladder())) {
    CAPTURE(rung.name);
    stream = has_branch ? blank(shape) : input;
    moments = blank({shape.batch, shape.rows, 2}, DType::f32);
    ys.emplace_back(rung.name, blank(shape));
    launch(OnRung<AdaNorm>{
        {in(input), in(part(modulations, kGate)), in(addend), in(part(modulations, kShift)),
         in(part(modulations, kScale)), out(has_branch ? stream : Tensor{}), out(ys.back().second),
         out(moments), norm},
        rung.start});
    if (has_branch) check_rounded_once(stream, exact_sum);
    if (ys.size() == 1) stored = fetch(stream);
    CHECK((fetch(stream).values == stored.values));
    check_moments(fetch(moments), stored, norm);
  }

  // The rest is judged on the stream as it was stored.
  const auto stream_variable = calculus.input(stored);
  const auto modulation_variable = calculus.input(modulation);
  const Array y = reference_norm(calculus, stream_variable, modulation_variable, d_y, norm);
  for (const auto& found : ys) {
    CAPTURE(found.first);
    check_rounded_once(found.second, y);
  }
  each_place(shape, [&](auto... at) { calculus.output(stream_variable(at...), d_stream(at...)); });
  calculus.differentiate();

  const Tensor d_x = blank(shape);
  const Tensor d_branch = has_branch ? blank(shape) : Tensor{};
  const Index slabs = AdaNormBackward::slabs_for(shape);
  const Tensor partials = blank({shape.batch, slabs, 3 * width}, DType::f32);
  launch(AdaNormBackward{in(stream), in(part(modulations, kGate)), in(addend),
                         in(part(modulations, kScale)), in(moments), in(put(d_y)),
                         in(has_later_readers ? put(d_stream) : Tensor{}), out(d_x), out(d_branch),
                         out(partials), norm});
  launch(ModulationGradient{in(partials), out(part(d_modulations, kShift)),
                            out(part(d_modulations, kScale)), out(part(d_modulations, kGate))});

  const Array d_sum = calculus.gradient(stream_variable);
  check_rounded_once(d_x, d_sum);
  Array d_modulation = calculus.gradient(modulation_variable);
  each_place(shape, [&](Index b, Index r, Index c) {
    d_modulation(b, 0, kGate * width + c) += d_sum(b, r, c) * branch(b, r, c);
  });
  for (const Part which : {kShift, kScale, kGate}) {
    if (!part(d_modulations, which)) continue;
    check_rounded_once(part(d_modulations, which),
                       tabulate({shape.batch, 1, width}, [&](Index b, Index, Index c) {
                         return d_modulation(b, 0, which * width + c);
                       }));
  }
  if (!has_branch) return;
  check_rounded_once(d_branch, tabulate(shape, [&](Index b, Index r, Index c) {
                       return d_sum(b, r, c) * gate_at(b, c);
                     }));
}

TEST_CASE("ada_norm and its gradients", "[kernels]") {
  // Rows of part of a warp, one warp, one and a half, three, four and sixteen.
  const Shape shape = GENERATE(Shape{3, 49, 64}, Shape{2, 33, 256}, Shape{2, 9, 384},
                               Shape{1, 5, 768}, Shape{1, 35, 1024}, Shape{2, 1, kMaxNormWidth});
  const bool centred = GENERATE(true, false);
  const auto [has_branch, has_later_readers] =
      GENERATE(std::pair{false, false}, std::pair{true, false}, std::pair{true, true});
  CAPTURE(shape.cols, centred, has_branch, has_later_readers);
  check_ada_norm(shape, {centred, 1e-5F}, has_branch, has_later_readers, 1);
}

TEST_CASE("ada_norm uses its epsilon", "[kernels]") {
  check_ada_norm({2, 3, 128}, {GENERATE(true, false), GENERATE(1e-5F, 1e-6F)}, true, true, 1e-3);
}

}  // namespace
}  // namespace dither::test
