#include "kernels/convolution/convolution.h"

#include "test/support/inception.h"
#include "test/support/rig.h"

namespace dither::test {
namespace {

using namespace kernels;

constexpr Extent kMap{9, 11};

Window any_window() {
  return GENERATE(Window{}, Window{{3, 3}, 2}, Window{{5, 5}, 1, {2, 2}}, Window{{1, 7}, 1, {0, 3}},
                  Window{{7, 1}, 1, {3, 0}}, Window{kMap});
}

// What the window holds at one of its places, by the place within it.
std::map<Index, double> seen(const Array& x, Index image, Index channel, Window window,
                             Index place) {
  const Index across = window.places(kMap).width;
  std::map<Index, double> values;
  for (Index pixel = 0; pixel < kMap.area(); ++pixel) {
    const Index down = pixel / kMap.width + window.padding.height - place / across * window.stride;
    const Index right = pixel % kMap.width + window.padding.width - place % across * window.stride;
    if (down >= 0 && down < window.size.height && right >= 0 && right < window.size.width)
      values[down * window.size.width + right] = x(image, channel, pixel);
  }
  return values;
}

TEST_CASE("a convolution with its bias and ReLU equals the plain sum", "[kernels]") {
  if (!can_run_inception()) return;
  const Window window = any_window();
  const Array x = normals({2, 3, kMap.area()}, 1, DType::f32);
  const Array filters = normals({1, 5, 3 * window.size.area()}, 2, DType::f32);
  const Array bias = normals({1, 5, 1}, 3, DType::f32);
  const Array expected =
      tabulate({2, 5, window.places(kMap).area()}, [&](Index image, Index output, Index place) {
        double sum = bias(0, output);
        for (Index input = 0; input < x.rows; ++input) {
          for (const auto& [i, value] : seen(x, image, input, window, place))
            sum += value * filters(0, output, input * window.size.area() + i);
        }
        return std::max(sum, 0.0);
      });
  const Tensor y = blank(expected, DType::f32);
  launch(Convolve{in(put(x, DType::f32)), in(put(filters, DType::f32)), out(y), kMap, window});
  launch(AddBias{in(put(bias, DType::f32)), out(y)});
  launch(Rectify{out(y)});
  check_rounded_once(y, expected);
}

TEST_CASE("pools leave the padding out", "[kernels]") {
  if (!can_run_inception()) return;
  const Window window = any_window();
  const Pool::Kind kind = GENERATE(Pool::Kind::max, Pool::Kind::mean);
  const Array x = normals({2, 3, kMap.area()}, 1, DType::f32, 1, -5);  // below a padding of zeros
  const Array expected =
      tabulate({2, 3, window.places(kMap).area()}, [&](Index image, Index channel, Index place) {
        const std::map<Index, double> values = seen(x, image, channel, window, place);
        double most = -HUGE_VAL, sum = 0;
        for (const auto& item : values) {
          most = std::max(most, item.second);
          sum += item.second;
        }
        return kind == Pool::Kind::max ? most : sum / static_cast<double>(values.size());
      });
  const Tensor y = blank(expected, DType::f32);
  launch(Pool{in(put(x, DType::f32)), out(y), kMap, window, kind});
  check_rounded_once(y, expected);
}

}  // namespace
}  // namespace dither::test
