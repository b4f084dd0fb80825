#include "test/gpusim/machine/swizzle.h"

namespace gpusim {

uint64_t swizzle(uint64_t address, uint32_t width) {
  const uint64_t line = address / 128;
  return address ^ (line & (width / kChunkBytes - 1)) * kChunkBytes;
}

}  // namespace gpusim
