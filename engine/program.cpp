#include "engine/program.h"

namespace dither {

Index Launch::bytes() const {
  Index sum = 0;
  for (const Access& access : accesses) {
    sum += access.tensor.bytes() * (access.reads && access.writes ? 2 : 1);
  }
  return sum;
}

}  // namespace dither
