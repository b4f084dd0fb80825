#include "test/gpusim/cudart/driver.h"

#include <cstring>

#include "test/gpusim/core/heap.h"
#include "test/gpusim/core/settings.h"
#include "test/gpusim/cudart/api.h"
#include "test/gpusim/machine/swizzle.h"
#include "test/gpusim/machine/tensor_map.h"

namespace gpusim {
namespace {

static_assert(sizeof(TensorMap) <= sizeof(CUtensorMap));

constexpr auto kInvalid = CUDA_ERROR_INVALID_VALUE;
constexpr auto kUnsupported = CUDA_ERROR_NOT_SUPPORTED;

uint8_t element_bytes(CUtensorMapDataType type) {
  // In the order of the enumeration, up to the types that a copy does not just move.
  constexpr std::array<uint8_t, 10> kBytes = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2};
  static_assert(CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 == kBytes.size() - 1);
  require(type < kBytes.size(), kUnsupported, "data type {} is not modelled",
          static_cast<int>(type));
  return kBytes[type];
}

void check_axis(const TensorMap& map, uint32_t axis, uint32_t box, uint32_t step) {
  require(map.sizes[axis] >= 1 && map.sizes[axis] <= uint64_t{1} << 32, kInvalid,
          "size {} is {}, not from 1 to 2^32", axis, map.sizes[axis]);
  require(axis == 0 || (map.strides[axis] % 16 == 0 && map.strides[axis] < uint64_t{1} << 40),
          kInvalid, "the stride of dimension {} is {}, not a multiple of 16 below 2^40", axis,
          map.strides[axis]);
  require(box >= 1 && box <= 256, kInvalid, "side {} of the box is {}, not from 1 to 256", axis,
          box);
  require(step >= 1 && step <= 8, kInvalid, "element stride {} is {}, not from 1 to 8", axis, step);
  require(step == 1, kUnsupported, "element strides are not modelled");
}

void check_box(const TensorMap& map) {
  const uint32_t row = map.box[0] * map.element_bytes;
  require(row % 16 == 0, kInvalid, "the box's rows have {} bytes, not a multiple of 16", row);
  if (map.swizzle_bytes == kChunkBytes) return;
  require(row <= map.swizzle_bytes, kInvalid, "the box's rows of {} bytes exceed the swizzle's {}",
          row, map.swizzle_bytes);
  require(row == map.swizzle_bytes, kUnsupported,
          "rows narrower than the swizzle are not modelled");
}

}  // namespace

CUresult driver_version(int* version) {
  return status_of<CUresult>("cuDriverGetVersion", [&] {
    require(version != nullptr, kInvalid, "the pointer for the result is null");
    *version = CUDA_VERSION;
  });
}

CUresult encode_tiled(CUtensorMap* result, CUtensorMapDataType type, cuuint32_t rank, void* base,
                      const cuuint64_t* sizes, const cuuint64_t* strides, const cuuint32_t* box,
                      const cuuint32_t* steps, CUtensorMapInterleave interleave,
                      CUtensorMapSwizzle swizzling, CUtensorMapL2promotion promotion,
                      CUtensorMapFloatOOBfill fill) {
  return status_of<CUresult>("cuTensorMapEncodeTiled", [&] {
    require(arch().hopper(), kUnsupported, "{} has no tensor maps", arch().name);
    require(result && address_of(result) % TensorMap::kAlignment == 0, kInvalid,
            "the map is null, or not aligned to 64 bytes");
    require(rank >= 1 && rank <= TensorMap::kMaxRank, kInvalid, "the rank is {}, not from 1 to 5",
            rank);
    require(sizes && box && steps && (strides || rank == 1), kInvalid, "an array is null");
    require(address_of(base) % 16 == 0, kInvalid, "the tensor at {} is not aligned to 16 bytes",
            base);
    require(promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B, kInvalid, "unknown L2 promotion");
    require(swizzling <= CU_TENSOR_MAP_SWIZZLE_128B, kInvalid, "{} has no such swizzle",
            arch().name);
    require(
        interleave == CU_TENSOR_MAP_INTERLEAVE_NONE && fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        kUnsupported, "interleaving, and filling with NaN, are not modelled");

    TensorMap map{.base = address_of(base),
                  .signature = TensorMap::kSignature,
                  .rank = static_cast<uint8_t>(rank),
                  .element_bytes = element_bytes(type),
                  .swizzle_bytes = static_cast<uint8_t>(kChunkBytes << swizzling)};
    for (uint32_t axis = 0; axis < rank; ++axis) {
      map.sizes[axis] = sizes[axis];
      map.strides[axis] = axis == 0 ? map.element_bytes : strides[axis - 1];
      map.box[axis] = box[axis];
      check_axis(map, axis, box[axis], steps[axis]);
    }
    check_box(map);
    *result = {};
    std::memcpy(result, &map, sizeof map);
  });
}

}  // namespace gpusim

using namespace gpusim;

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** funcPtr, unsigned,
                                             unsigned long long,
                                             cudaDriverEntryPointQueryResult* driverStatus) {
  return runtime_call(__func__, [&] {
    const std::string_view name = symbol ? symbol : "";
    out(funcPtr) = name == "cuTensorMapEncodeTiled" ? reinterpret_cast<void*>(encode_tiled)
                   : name == "cuDriverGetVersion"   ? reinterpret_cast<void*>(driver_version)
                                                    : nullptr;
    if (!driverStatus) return;
    *driverStatus = *funcPtr ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
  });
}

cudaError_t cudaGetDriverEntryPoint(const char* symbol, void** funcPtr, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* driverStatus) {
  return cudaGetDriverEntryPointByVersion(symbol, funcPtr, CUDA_VERSION, flags, driverStatus);
}

cudaError_t cudaDriverGetVersion(int* driverVersion) {
  return runtime_call(__func__, [&] { out(driverVersion) = CUDA_VERSION; });
}

cudaError_t cudaRuntimeGetVersion(int* runtimeVersion) {
  return cudaDriverGetVersion(runtimeVersion);
}
