#include "test/gpusim/machine/descriptor.h"

#include "test/gpusim/machine/access.h"
#include "test/gpusim/machine/swizzle.h"

namespace gpusim {
namespace {

struct Descriptor {
  explicit Descriptor(uint64_t bits)
      : start(field(bits, 0)),
        leading(field(bits, 16)),
        stride(field(bits, 32)),
        width(std::array{kChunkBytes, 128U, 64U, 32U}[bits >> 62]) {}

  static uint32_t field(uint64_t bits, int first) { return (bits >> first & 0x3fff) * kChunkBytes; }

  // Of element k of row i, before the swizzle.
  uint32_t offset(uint32_t i, uint32_t k, bool mn_major) const {
    if (width == kChunkBytes) {
      return i / 8 * stride + k / 8 * leading +
             (mn_major ? i % 8 + k % 8 * 8 : i % 8 * 8 + k % 8) * 2;
    }
    if (!mn_major) return i / 8 * stride + i % 8 * width + 2 * k;
    return 2 * i / width * leading + 2 * i % width + k / 8 * stride + k % 8 * width;
  }

  uint32_t start, leading, stride, width;
};

}  // namespace

void read_matrix(const Actor& actor, const MatrixOperand& operand, const Use& read,
                 uint16_t* elements) {
  if (operand.descriptor >> 49 & 7) actor.fault("a descriptor's base offset is not supported");
  const Descriptor d(operand.descriptor);
  Cluster& cluster = actor.warp.cluster();
  // A chunk holds eight elements along the major dimension.
  const bool mn_major = operand.mn_major;
  for (uint32_t i = 0; i < operand.rows; i += mn_major ? 8 : 1) {
    for (uint32_t k = 0; k < kWgmmaDepth; k += mn_major ? 1 : 8) {
      const uint32_t offset = d.offset(operand.first_row + i, k, mn_major);
      const uint64_t address = swizzle(d.start + offset, d.width);
      const size_t place =
          locate_shared(actor, {Space::kShared, address, kChunkBytes, kChunkBytes, false});
      cluster.history.add(actor.warp, read, place, kChunkBytes);
      std::array<uint16_t, 8> chunk;
      std::memcpy(chunk.data(), &cluster.shared[place], kChunkBytes);
      for (uint32_t j = 0; j < chunk.size(); ++j) {
        elements[k * operand.rows + i + j * (mn_major ? 1 : operand.rows)] = chunk[j];
      }
    }
  }
}

}  // namespace gpusim
