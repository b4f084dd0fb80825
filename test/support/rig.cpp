#include "test/support/rig.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>
#include <random>

#include "kernels/core/check.h"

namespace dither::test {
namespace {

// A 16-bit format, by its number of fraction bits. Written from the definition, apart from the
// kernels.
struct Narrow {
  int fraction_bits;

  explicit Narrow(DType dtype) : fraction_bits(dtype == DType::bf16 ? 7 : 10) {}
  int all_ones() const { return (1 << (15 - fraction_bits)) - 1; }
  int bias() const { return all_ones() / 2; }

  double decode(std::uint16_t bits) const {
    const int exponent = bits >> fraction_bits & all_ones();
    if (exponent == all_ones()) return NAN;
    const int digits = (bits & ((1 << fraction_bits) - 1)) | (exponent > 0) << fraction_bits;
    return std::ldexp(bits >> 15 ? -digits : digits,
                      std::max(exponent, 1) - bias() - fraction_bits);
  }
  std::uint16_t encode(double value) const {
    if (std::isnan(value)) return 0xFFFF;
    const int exponent = std::max(std::ilogb(value), 1 - bias());
    const long digits = std::lrint(std::ldexp(std::abs(value), fraction_bits - exponent));
    return (value < 0) << 15 | (((exponent + bias() - 1) << fraction_bits) + digits);
  }
};

template <class T>
void store(std::byte* target, T value) {
  std::memcpy(target, &value, sizeof value);
}

void encode(DType dtype, double value, std::byte* target) {
  switch (dtype) {
    case DType::f32:
      return store(target, static_cast<float>(value));
    case DType::u8:
      return store(target, static_cast<std::uint8_t>(value));
    case DType::i32:
      return store(target, static_cast<std::int32_t>(value));
    case DType::i64:
      return store(target, static_cast<std::int64_t>(value));
    default:
      return store(target, Narrow(dtype).encode(value));
  }
}

double decode(DType dtype, const std::byte* source) {
  std::uint32_t bits = 0;
  std::memcpy(&bits, source, dtype == DType::f32 ? 4 : 2);
  return dtype == DType::f32 ? std::bit_cast<float>(bits) : Narrow(dtype).decode(bits);
}

// Calls copy(row on the device, row in `host`, bytes), for tensors with any strides.
template <class Copy>
void each_row(const Tensor& tensor, std::vector<std::byte>& host, Copy copy) {
  const Index size = size_of(tensor.dtype);
  if (tensor.dense()) {
    copy(tensor.data(), host.data(), tensor.bytes());
  } else {
    each_place({tensor.batch, tensor.rows, 1}, [&](Index b, Index r, Index) {
      copy(tensor.data() + (b * tensor.batch_stride + r * tensor.row_stride) * size,
           &host[(b * tensor.rows + r) * tensor.cols * size], tensor.cols * size);
    });
  }
  device().finish();
}

double norm(const std::vector<double>& values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
}

}  // namespace

Device& device() {
  const char* name = std::getenv("DITHER_TEST_DEVICE");
  // Never destroyed: at exit, CUDA's libraries may have shut down before it would be.
  static Device* const opened =
      (name != nullptr && std::string(name) == "cuda" ? open_cuda() : open_cpu()).release();
  return *opened;
}

Array normals(Shape shape, int seed, DType dtype, double deviation, double mean) {
  std::mt19937 generator(seed);
  std::normal_distribution<double> normal(mean, deviation);
  return tabulate(shape, [&](Index, Index, Index) {
    std::array<std::byte, 8> bits{};
    encode(dtype, normal(generator), bits.data());
    return decode(dtype, bits.data());
  });
}

void put_into(const Tensor& tensor, const Array& array) {
  REQUIRE(tensor.elements() == array.elements());
  std::vector<std::byte> host(tensor.bytes());
  for (Index i = 0; i < array.elements(); ++i) {
    encode(tensor.dtype, array.values[i], &host[i * size_of(tensor.dtype)]);
  }
  device().materialise(*tensor.buffer());
  each_row(tensor, host, [](std::byte* there, std::byte* here, Index bytes) {
    device().copy(there, here, bytes, Queue::compute);
  });
}

Tensor put(const Array& array, DType dtype) {
  Tensor tensor = Tensor::persistent(dtype, array);
  put_into(tensor, array);
  return tensor;
}

Tensor blank(Shape shape, DType dtype) { return put(Array(shape, NAN), dtype); }

Array fetch(const Tensor& tensor) {
  std::vector<std::byte> host(tensor.bytes());
  each_row(tensor, host, [](std::byte* there, std::byte* here, Index bytes) {
    device().copy(here, there, bytes, Queue::compute);
  });
  Array array(tensor.shape());
  for (Index i = 0; i < array.elements(); ++i) {
    array.values[i] = decode(tensor.dtype, &host[i * size_of(tensor.dtype)]);
  }
  return array;
}

double unit_roundoff(DType dtype) {
  return dtype == DType::f32 ? 0x1p-24 : dtype == DType::f16 ? 0x1p-11 : 0x1p-8;
}

void check_rounded_once(const Tensor& got, const Array& expected, double slack) {
  REQUIRE(to_string(got) == to_string(expected));
  const Array values = fetch(got);
  const double typical = norm(expected.values) / std::sqrt(expected.elements());
  const double roundoff = unit_roundoff(got.dtype);
  for (Index i = 0; i < expected.elements(); ++i) {
    const double right = expected.values[i];
    const double allowed = (roundoff + slack) * std::abs(right) + slack * typical;
    if (std::abs(values.values[i] - right) <= allowed) continue;
    FAIL("value " << i << " of " << to_string(got) << " is " << values.values[i] << ", not "
                  << right);
  }
  SUCCEED();
}

double relative_error(const Array& got, const Array& expected) {
  REQUIRE(got.elements() == expected.elements());
  std::vector<double> difference = got.values;
  for (std::size_t i = 0; i < difference.size(); ++i) difference[i] -= expected.values[i];
  return norm(difference) / norm(expected.values);
}

}  // namespace dither::test
