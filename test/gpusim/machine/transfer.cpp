#include "test/gpusim/machine/transfer.h"

#include <fmt/format.h>

#include "test/gpusim/machine/swizzle.h"
#include "test/gpusim/machine/tensor_map.h"
#include "test/gpusim/machine/traffic.h"

namespace gpusim {
namespace {

constexpr uint32_t kBoxAlignment = 128;

std::byte* locate_other(const Actor& actor, End end, uint32_t bytes, bool writes) {
  if (end.space == Space::kGlobal) count_sectors(actor.warp.cluster().counts, end.address, bytes);
  return locate_range(actor, {end.space, end.address, bytes, kChunkBytes, writes});
}

TensorMap read_map(const Actor& actor, uint64_t address, size_t rank) {
  const Space space = space_behind(address);
  if (space != Space::kGlobal && space != Space::kParam) {
    actor.fault("a tensor map must be in global memory, or be a __grid_constant__ parameter");
  }
  TensorMap map;
  std::memcpy(
      &map,
      locate_range(actor, {Space::kGeneric, address, sizeof map, TensorMap::kAlignment, false}),
      sizeof map);
  if (map.signature != TensorMap::kSignature) {
    actor.fault(fmt::format("the tensor map at {:#x} did not come from the encoder", address));
  }
  if (map.rank != rank) {
    actor.fault(fmt::format("the tensor map has {} dimensions, not {}", map.rank, rank));
  }
  return map;
}

// The global address of column 0 of a row of the box, unless the row lies outside the tensor.
std::optional<uint64_t> row_address(const TensorMap& map, std::span<const int32_t> corner,
                                    uint32_t row) {
  uint64_t address = map.base;
  for (size_t axis = 1; axis < corner.size(); row /= map.box[axis++]) {
    const auto index = static_cast<uint64_t>(int64_t{corner[axis]} + row % map.box[axis]);
    if (index >= map.sizes[axis]) return std::nullopt;
    address += index * map.strides[axis];
  }
  return address;
}

}  // namespace

Transfer plan_range(const Actor& actor, End shared, End other, uint32_t bytes, bool loads) {
  if (bytes % kChunkBytes != 0) {
    actor.fault(fmt::format("a bulk copy moves a multiple of 16 bytes, not {}", bytes));
  }
  if (bytes == 0) return {};
  const size_t place =
      locate_shared(actor, {shared.space, shared.address, bytes, kChunkBytes, loads});
  std::byte* first = locate_other(actor, other, bytes, !loads);
  Transfer pieces;
  for (uint32_t i = 0; i < bytes; i += kChunkBytes) {
    pieces.push_back({place + i, first + i, kChunkBytes});
  }
  return pieces;
}

Transfer plan_box(const Actor& actor, End shared, uint64_t map_address,
                  std::span<const int32_t> corner, bool loads) {
  const TensorMap map = read_map(actor, map_address, corner.size());
  const uint32_t row_bytes = map.box[0] * map.element_bytes;
  uint32_t rows = 1;
  for (size_t axis = 1; axis < corner.size(); ++axis) rows *= map.box[axis];
  const size_t place =
      locate_shared(actor, {shared.space, shared.address, rows * row_bytes, kBoxAlignment, loads});

  // In bytes along a row of the tensor.
  const int64_t left = int64_t{corner[0]} * map.element_bytes;
  const int64_t begin = std::max<int64_t>(left, 0);
  const int64_t end =
      std::min(left + row_bytes, static_cast<int64_t>(map.sizes[0] * map.element_bytes));
  if (left % kChunkBytes != 0) {
    actor.fault(fmt::format("misaligned box: its rows start {} bytes into the tensor's", left));
  }
  if (!loads && std::ranges::min(corner) < 0) {
    actor.fault("the box of a store cannot start at a negative coordinate");
  }

  Transfer pieces;
  for (uint32_t row = 0; row < rows; ++row) {
    const auto address = begin < end ? row_address(map, corner, row) : std::nullopt;
    std::byte* inside = nullptr;
    if (address) {
      inside = locate_other(actor, {Space::kGlobal, *address + begin}, end - begin, !loads);
    }
    for (int64_t x = left; x < left + row_bytes; x += kChunkBytes) {
      Piece piece{swizzle(place + pieces.size() * kChunkBytes, map.swizzle_bytes)};
      if (inside && begin <= x && x < end) {
        piece.other = inside + (x - begin);
        piece.bytes = std::min<int64_t>(kChunkBytes, end - x);
      }
      pieces.push_back(piece);
    }
  }
  return pieces;
}

}  // namespace gpusim
