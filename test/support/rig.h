// What the tests of numbers share: the device under test, host arrays in double, and tolerances.
#pragma once

#include <vector>

#include "engine/device.h"
#include "test/support/catch.h"

namespace dither::test {

// The one that DITHER_TEST_DEVICE names: cpu, the default, or cuda.
Device& device();
inline bool on_cuda() { return device().backend() == Backend::cuda; }
inline DType compute() { return compute_dtype(device().backend()); }

struct Array : Shape {
  std::vector<double> values;

  explicit Array(Shape shape = {}, double value = 0) : Shape(shape), values(elements(), value) {}
  double& operator()(Index b, Index r = 0, Index c = 0) {
    return values[(b * rows + r) * cols + c];
  }
  double operator()(Index b, Index r = 0, Index c = 0) const {
    return values[(b * rows + r) * cols + c];
  }
};

template <class Visit>
void each_place(const Shape& shape, Visit visit) {
  for (Index b = 0; b < shape.batch; ++b) {
    for (Index r = 0; r < shape.rows; ++r) {
      for (Index c = 0; c < shape.cols; ++c) visit(b, r, c);
    }
  }
}

// The array whose value at (b, r, c) is formula(b, r, c).
template <class Formula>
Array tabulate(const Shape& shape, Formula formula) {
  Array array(shape);
  each_place(shape, [&](Index b, Index r, Index c) { array(b, r, c) = formula(b, r, c); });
  return array;
}

// Normal values that `dtype` holds exactly. They depend on the arguments alone.
Array normals(Shape shape, int seed, DType dtype = compute(), double deviation = 1,
              double mean = 0);

// Each is an allocation of its own, so gpusim sees any overrun. Results start as NaN.
Tensor put(const Array& array, DType dtype = compute());
Tensor blank(Shape shape, DType dtype = compute());
void put_into(const Tensor& tensor, const Array& array);
Array fetch(const Tensor& tensor);

inline In in(const Tensor& tensor) { return {tensor, tensor.data()}; }
inline Out out(const Tensor& tensor) { return {tensor, tensor.data()}; }

template <class Args>
void launch(const Args& args) {
  std::visit(
      [&]<class Where>(const Where& where) {
        if constexpr (std::is_same_v<Where, Cuda> || requires { run(where, args); }) {
          run(where, args);
        } else {
          FAIL(args.kName << " needs a GPU");
        }
      },
      device().context(Queue::compute));
  device().finish();
}

// The largest relative error of one rounding to nearest.
double unit_roundoff(DType dtype);

// Each value is the right one rounded once, give or take fp32 arithmetic: `slack` times the size
// of a typical value.
void check_rounded_once(const Tensor& got, const Array& expected, double slack = 4e-6);

// ‖got − expected‖ / ‖expected‖
double relative_error(const Array& got, const Array& expected);

}  // namespace dither::test
