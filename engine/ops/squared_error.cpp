#include "kernels/squared_error/squared_error.h"

#include "engine/launches.h"
#include "engine/ops/ops.h"
#include "kernels/core/check.h"
#include "kernels/core/error.h"

namespace dither {

void squared_error(const Var& prediction, const Tensor& target, const Tensor& weights,
                   const Tensor& losses) {
  Program& program = prediction.tape().program();
  require(prediction.wants_gradient(), "squared_error: the prediction has no gradient");
  require_shape("squared_error", "the target", target, prediction.value());
  require_shape("squared_error", "the weights", weights, {target.batch, 1, 1});

  const Shape examples{target.batch, 1, target.rows * target.cols};
  const Tensor partials = partial_sums(examples);
  program.add([=, d_prediction = prediction.gradient_to_write().reshaped(examples)](Binder& b) {
    return kernels::SquaredError{b.read(prediction.value().reshaped(examples)),
                                 b.read(target.reshaped(examples)), b.read(weights),
                                 b.write(partials), b.write(d_prediction)};
  });
  sum_rows(program, partials, losses);
}

}  // namespace dither
