// Ops that launch nothing in the forward pass.
#include "engine/ops/ops.h"
#include "kernels/core/error.h"

namespace dither {

Var with_many_readers(const Var& x) {
  Var y = x.tape().result(x.value(), Tensor::temporary(DType::f32, x.value().shape()));
  x.tape().on_backward([=] { x.give_gradient(y.gradient()); });
  return y;
}

std::vector<Var> chunk(const Var& x, Index count) {
  const Tensor& whole = x.value();
  require(count > 0 && whole.cols % count == 0, "chunk: {} columns do not make {} equal parts",
          whole.cols, count);
  const Index width = whole.cols / count;
  const Tensor d_whole = Tensor::temporary(whole.dtype, whole.shape());
  std::vector<Var> parts;
  for (Index first = 0; first < whole.cols; first += width) {
    parts.push_back(x.tape().result(whole.columns(first, width), d_whole.columns(first, width)));
  }

  x.tape().on_backward([=] {
    for (const Var& part : parts) part.gradient();  // clears those that nothing read
    x.give_gradient(d_whole);
  });
  return parts;
}

}  // namespace dither
