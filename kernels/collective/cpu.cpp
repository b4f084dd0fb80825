#include "kernels/collective/collective.h"
#include "kernels/core/error.h"

namespace dither::kernels {

void run(const Cpu&, const Collective&) { fail("only GPUs can work together"); }

}  // namespace dither::kernels
