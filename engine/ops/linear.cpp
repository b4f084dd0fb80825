#include "engine/ops/products.h"

namespace dither {

Projection project(const Var& x, const Weight& weight, float scale) {
  Projection projection = begin_projection(x, weight, scale);
  x.tape().on_backward([=] { send_gradients(projection, x); });
  return projection;
}

Var linear(const Var& x, const Weight& weight, float scale) {
  return project(x, weight, scale).finish();
}

}  // namespace dither
