#include <algorithm>
#include <memory>

#include "kernels/convolution/convolution.h"
#include "kernels/core/parallel.h"
#include "kernels/matmul/matmul.h"

namespace dither::kernels {
namespace {

template <class Body>
void for_each_map(const Shape& maps, const Body& body) {
  parallel_for(maps.batch * maps.rows, [&](Index i) { body(Place{i / maps.rows, i % maps.rows}); });
}

// A row for each value of a filter, with what that value meets at each of the window's places.
void unfold(const Convolve& args, Index image, float* rows) {
  const Window& window = args.window;
  const Extent places = window.places(args.extent);
  parallel_for(args.filters.cols, [&](Index row) {
    const float* map = args.x.at<float>({image, row / window.size.area()});
    const Index top = row / window.size.width % window.size.height - window.padding.height;
    const Index left = row % window.size.width - window.padding.width;
    float* target = rows + row * places.area();
    for (Index i = 0; i < places.height; ++i) {
      const Index y = top + i * window.stride;
      for (Index j = 0; j < places.width; ++j) {
        const Index x = left + j * window.stride;
        const bool inside = y >= 0 && y < args.extent.height && x >= 0 && x < args.extent.width;
        *target++ = inside ? map[y * args.extent.width + x] : 0;
      }
    }
  });
}

float pool_at(const Pool& args, const float* map, Index top, Index left) {
  const Index bottom = std::min<Index>(top + args.window.size.height, args.extent.height);
  const Index right = std::min<Index>(left + args.window.size.width, args.extent.width);
  float sum = 0, count = 0, most = -INFINITY;
  for (Index y = std::max<Index>(top, 0); y < bottom; ++y) {
    for (Index x = std::max<Index>(left, 0); x < right; ++x) {
      const float value = map[y * args.extent.width + x];
      sum += value;
      count += 1;
      most = std::max(most, value);
    }
  }
  return args.kind == Pool::Kind::max ? most : sum / count;
}

}  // namespace

void run(const Cpu& cpu, const Convolve& args) {
  const Shape shape{1, args.filters.cols, args.y.cols};
  const auto rows = std::make_unique_for_overwrite<float[]>(shape.elements());
  const In unfolded{{shape, DType::f32, shape.elements(), shape.cols}, rows.get()};
  for (Index image = 0; image < args.y.batch; ++image) {
    unfold(args, image, rows.get());
    Out y = args.y;
    y.batch = 1;
    y.data = args.y.at<float>({image});
    run(cpu, Matmul{.a = args.filters, .b = unfolded, .result = y});
  }
}

void run(const Cpu&, const AddBias& args) {
  for_each_map(args.y, [&](Place map) {
    const float bias = *args.bias.at<float>({0, map.row});
    float* y = args.y.at<float>(map);
    for (Index i = 0; i < args.y.cols; ++i) y[i] += bias;
  });
}

void run(const Cpu&, const Rectify& args) {
  for_each_map(args.y, [&](Place map) {
    float* y = args.y.at<float>(map);
    for (Index i = 0; i < args.y.cols; ++i) y[i] = std::max(y[i], 0.0F);
  });
}

void run(const Cpu&, const Pool& args) {
  const Window& window = args.window;
  const Extent places = window.places(args.extent);
  for_each_map(args.y, [&](Place map) {
    float* y = args.y.at<float>(map);
    for (Index i = 0; i < places.height; ++i) {
      for (Index j = 0; j < places.width; ++j) {
        *y++ = pool_at(args, args.x.at<float>(map), i * window.stride - window.padding.height,
                       j * window.stride - window.padding.width);
      }
    }
  });
}

}  // namespace dither::kernels
