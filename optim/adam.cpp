#include "kernels/adam/adam.h"

#include "optim/update.h"

namespace dither {

void trace_adam(Program& program, const OptimizerConfig& config, const GroupUpdate& group) {
  const auto narrow = [](double value) { return static_cast<float>(value); };
  const kernels::AdamConstants constants{narrow(config.beta1), narrow(config.beta2),
                                         narrow(1 - config.beta1), narrow(1 - config.beta2),
                                         narrow(config.epsilon)};
  program.begin_section(kAdamSection);
  program.add([constants, g = group.in_parts(1)](Binder& b) {
    return kernels::Adam{
        b.read(g.gradient), b.update(g.first), b.update(g.second), g.bind_weights(b),
        constants,          g.rate_factor,     g.bind_clipping(b), b.write(g.gradient_squares)};
  });
}

}  // namespace dither
