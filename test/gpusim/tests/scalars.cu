// Scalar instructions: against the same code on the host, or against values worked out by hand.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>

#include "test/gpusim/tests/support.h"

namespace gpusim::test {
namespace {

// Not a whole number of warps, so that both the full and the masked paths run.
constexpr int kCount = 1000;

template <class T, class R, class F>
__global__ void apply(R* out, const T* a, const T* b, F f) {
  out[threadIdx.x] = f(a[threadIdx.x], b[threadIdx.x]);
}

template <class R, class T, class F>
std::vector<R> on_device(const std::vector<T>& a, const std::vector<T>& b, F f) {
  const Buffer<T> device_a(a), device_b(b);
  const Buffer<R> out(a.size());
  apply<<<1, a.size()>>>(out.get(), device_a.get(), device_b.get(), f);
  return out.read();
}

// Every pair of edge cases, then random values of all sizes.
template <class T>
std::vector<T> samples(bool second) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> edges = {0, 1, 2, static_cast<T>(-1), Limits::lowest(), Limits::max()};
  if constexpr (std::is_floating_point_v<T>) {
    edges.insert(edges.end(), {-0.0, 0.5, -2.5, 65520, Limits::infinity(), Limits::quiet_NaN(),
                               Limits::denorm_min()});
  }
  std::mt19937_64 random(second);
  const int n = edges.size();
  return tabulate(kCount, [&](int i) -> T {
    if (i < n * n) return edges[second ? i % n : i / n];
    const auto bits = static_cast<int64_t>(random());
    const auto shift = static_cast<int>(random() % 64);
    if constexpr (std::is_integral_v<T>) {
      return bits >> shift;
    } else {
      return std::ldexp(bits, -35 - shift);
    }
  });
}

// Exact, unless a relative tolerance is given.
template <class T, class F, class G>
void agree(F device, G host, double tolerance = 0) {
  using R = decltype(host(T{}, T{}));
  const std::vector<T> a = samples<T>(false), b = samples<T>(true);
  const std::vector<R> got = on_device<R>(a, b, device);
  for (int i = 0; i < kCount; ++i) {
    const R wanted = host(a[i], b[i]);
    if (got[i] == wanted || (got[i] != got[i] && wanted != wanted)) continue;
    CAPTURE(a[i], b[i], got[i], wanted);
    REQUIRE(std::abs(static_cast<double>(got[i]) - wanted) <
            tolerance * std::abs(static_cast<double>(wanted)));
  }
}

// Expressions in `a` and `b`.
#define AGREE(T, device, host, ...)                                                           \
  {                                                                                           \
    INFO(#device);                                                                            \
    agree<T>([] __device__(T a, T b) { return device; },                                      \
             []([[maybe_unused]] T a, [[maybe_unused]] T b) { return host; }, ##__VA_ARGS__); \
  }
#define SAME(T, expression) AGREE(T, expression, expression)

template <class T>
void check_integers() {
  using U = std::make_unsigned_t<T>;
  SAME(T, T(uint64_t(a) * uint64_t(b) + uint64_t(a) - 3 * uint64_t(b)));
  SAME(T, T(b == 0 || b == T(-1) ? 0 : (a / b) ^ (a % (b | 2))));
  SAME(T, T(a / 7 + b % 10));
  SAME(T, T((a >> (b & (8 * sizeof(T) - 1))) ^ (U(a) << (b & 7)) ^ (~a | b)));
  SAME(T, T(std::min(a, b) ^ (std::max(a, T(5)) >> 1)));
  SAME(T, (a < b) + 2 * (a >= T(2)) + 4 * (a == b) + 8 * (a > 0 && b <= 1));
  SAME(T, int64_t(int8_t(a)) + uint16_t(b) + int32_t(a));
  SAME(T, float(a) + double(b));
}

TEST_CASE("integer arithmetic agrees with the host", "[scalars]") {
  check_integers<int16_t>();
  check_integers<uint16_t>();
  check_integers<int32_t>();
  check_integers<uint32_t>();
  check_integers<int64_t>();
  check_integers<uint64_t>();
}

void check_wide_products_and_bits() {
  SAME(int32_t, int64_t{a} * b + 5);
  AGREE(int32_t, __mulhi(a, b), int32_t(int64_t{a} * b >> 32));
  AGREE(uint32_t, __umulhi(a, b), uint32_t(uint64_t{a} * b >> 32));
  AGREE(uint64_t, __umul64hi(a, b), uint64_t(__uint128_t{a} * b >> 64));
  AGREE(int64_t, __mul64hi(a, b), int64_t(__int128_t{a} * b >> 64));
  AGREE(int32_t, abs(a | 1), std::abs(a | 1));
  AGREE(uint32_t, __popc(a) + 64 * __clz(b), std::popcount(a) + 64 * std::countl_zero(b));
  AGREE(uint64_t, __popcll(a) + 128 * __clzll(b), std::popcount(a) + 128 * std::countl_zero(b));
  AGREE(uint32_t, __ffs(a), a ? std::countr_zero(a) + 1 : 0);
  AGREE(uint32_t, __funnelshift_l(a, a, b), std::rotl(a, b % 32));
  AGREE(uint32_t, __funnelshift_rc(a, ~a, b),
        uint32_t((uint64_t{~a} << 32 | a) >> std::min(b, 32U)));
}

TEST_CASE("wide products and bit counts agree with the host", "[scalars]") {
  check_wide_products_and_bits();
}

template <class T>
void check_floats() {
  SAME(T, (a - b) / (a + b));
  SAME(T, std::fma(a, b, -a));
  SAME(T, std::sqrt(std::abs(a)) * std::copysign(b, a));
  SAME(T, 1 / a);
  SAME(T, std::fmin(a, b));
  SAME(T, std::fmax(a, b));
  SAME(T, std::floor(a) + std::ceil(b));
  SAME(T, std::trunc(a) - std::rint(b));
  SAME(T, (a < b) + 2 * !(a <= b) + 4 * (a != b) + 8 * (a == b) + 16 * std::isnan(a));
  SAME(T, std::abs(a) < 1e9F ? int32_t(a) : 0);
  SAME(T, a >= 0 && a < 1e9F ? uint64_t(a) : 0);
  SAME(T, float(a));
}

TEST_CASE("floating-point arithmetic agrees with the host", "[scalars]") {
  check_floats<float>();
  check_floats<double>();
}

void check_library() {
  constexpr double kFewUlps = 4e-7;
  // Away from overflow and subnormals, where a relative tolerance has no meaning.
  AGREE(float, expf(fmaxf(a, -80)), std::exp(std::fmax(a, -80.0F)), kFewUlps);
  AGREE(float, exp2f(fmaxf(a, -120)), std::exp2(std::fmax(a, -120.0F)), kFewUlps);
  AGREE(float, logf(a), std::log(a), kFewUlps);
  AGREE(float, log2f(a), std::log2(a), kFewUlps);
  AGREE(float, rsqrtf(a), 1 / std::sqrt(a), kFewUlps);
  AGREE(float, tanhf(a), std::tanh(a), kFewUlps);
  AGREE(float, sinf(a), std::sin(a), kFewUlps);
  AGREE(float, cosf(a), std::cos(a), kFewUlps);
  AGREE(float, cospif(__saturatef(a) / 4),
        float(std::cos(M_PI * (a > 0 ? std::min(a, 1.0F) : 0) / 4)), kFewUlps);
}

TEST_CASE("the device's maths library agrees with the host's", "[scalars]") { check_library(); }

// On the host, NVIDIA's headers convert in software.
void check_narrow_formats() {
  SAME(float, __bfloat162float(__float2bfloat16(a)));
  SAME(float, __half2float(__float2half(a)));
  SAME(float, __low2float(__floats2bfloat162_rn(a, b)) / __high2float(__floats2bfloat162_rn(a, b)));
  SAME(float, __low2float(__floats2half2_rn(a, b)) / __high2float(__floats2half2_rn(a, b)));
  SAME(uint16_t, __half2float(__ushort_as_half(a)));
}

TEST_CASE("the 16-bit formats agree with the host", "[scalars]") { check_narrow_formats(); }

// One instruction, whose result is %0.
#define GIVES(wanted, text)                                          \
  {                                                                  \
    INFO(text);                                                      \
    const auto run = [] __device__(int, int) {                       \
      uint32_t result;                                               \
      asm(text ";" : "=r"(result));                                  \
      return result;                                                 \
    };                                                               \
    const uint32_t got = on_device<uint32_t, int>({0}, {0}, run)[0]; \
    CHECK(got == static_cast<uint32_t>(wanted));                     \
  }

void check_corners() {
  GIVES(0, "shl.b32 %0, 1, 32");
  GIVES(0, "shr.u32 %0, -1, 40");
  GIVES(-1, "shr.s32 %0, -2, 40");
  GIVES(0xb, "bfe.u32 %0, 0xabcd, 8, 4");
  GIVES(-5, "bfe.s32 %0, 0xabcd, 8, 4");
  GIVES(-8, "bfe.s32 %0, 0x80000000, 28, 9");
  GIVES(0, "bfe.s32 %0, -1, 4, 0");
  GIVES(0xa5cd, "bfi.b32 %0, 0xf5, 0xabcd, 8, 4");
  GIVES(0xff772200, "prmt.b32 %0, 0x33221100, 0x77665584, 0xc720");
  GIVES(0xb4b4b4b4, "lop3.b32 %0, 0xf0f0f0f0, 0xcccccccc, 0xaaaaaaaa, 0xb4");
  GIVES(0x48000000, "brev.b32 %0, 0x12");
  GIVES(4, "bfind.u32 %0, 0x12");
  GIVES(0x70, "bmsk.clamp.b32 %0, 4, 3");
  GIVES(4, "add.cc.u32 %0, -1, 2; addc.u32 %0, %0, 2");
  GIVES(6, "sub.cc.u32 %0, 1, 2; subc.u32 %0, 9, 2");
  GIVES(7, "mad.lo.cc.u32 %0, -1, 3, 3; madc.hi.u32 %0, -1, 3, 4");
  GIVES(INT32_MIN, "div.s32 %0, -2147483648, -1");
  GIVES(0x00020001, "{ .reg .b16 x, y; mov.b32 {x, y}, 0x00010002; mov.b32 %0, {y, x}; }");

  GIVES(0x3f800000, "add.rn.f32 %0, 0f3F800000, 0f30000000");
  GIVES(0x3f800001, "add.rp.f32 %0, 0f3F800000, 0f30000000");
  GIVES(0x3f7fffff, "add.rz.f32 %0, 0f3F800000, 0fB0000000");
  GIVES(0xbf800001, "fma.rm.f32 %0, 0fBF800000, 0f3F800000, 0fB0000000");
  GIVES(0x4b800000, "cvt.rz.f32.s32 %0, 16777217");
  GIVES(0x4b800001, "cvt.rp.f32.s32 %0, 16777217");
  GIVES(0x00400000, "mul.f32 %0, 0f00800000, 0f3F000000");
  GIVES(0, "mul.ftz.f32 %0, 0f00800000, 0f3F000000");
  GIVES(0x80000000, "mul.ftz.f32 %0, 0f80400000, 0f4B000000");
  GIVES(0x3f800000, "add.sat.f32 %0, 0f3F800000, 0f3F800000");
  GIVES(0x80000000, "min.f32 %0, 0f00000000, 0f80000000");
  GIVES(0, "max.f32 %0, 0f80000000, 0f00000000");
  GIVES(0, "cvt.rzi.s32.f32 %0, 0f7FC00000");
  GIVES(INT32_MAX, "cvt.rzi.s32.f32 %0, 0f4F000000");
  GIVES(0, "cvt.rzi.u32.f32 %0, 0fBF800000");
  GIVES(2, "cvt.rni.s32.f32 %0, 0f40200000");
  GIVES(-3, "cvt.rmi.s32.f32 %0, 0fC0200000");
  GIVES(0x3f804000, "cvt.rn.bf16x2.f32 %0, 0f3F800000, 0f40000000");
}

TEST_CASE("corner cases follow the PTX manual", "[scalars]") { check_corners(); }

// The same for one on pairs, whose operands are the registers x and y.
#define PAIRS_GIVE(wanted, text, first, second) \
  GIVES(wanted, "{ .reg .b32 x, y; mov.b32 x, " #first "; mov.b32 y, " #second "; " text "; }")

void check_narrow_corners() {
  // Each result lies so close to a tie that f32 cannot tell on which side.
  PAIRS_GIVE(0x3f903f91, "fma.rn.bf16x2 %0, x, x, y", 0x3f883f88, 0xab802b80);
  GIVES(0x3c01, "{ .reg .b16 h; cvt.rn.f16.f64 h, 0d3FF0020000000001; cvt.u32.u16 %0, h; }");
  GIVES(0x3c01, "{ .reg .b16 h; cvt.rn.f16.f64 h, 0d3FF005FFFFFFFFFF; cvt.u32.u16 %0, h; }");

  PAIRS_GIVE(0x80008000, "min.f16x2 %0, x, y", 0x00008000, 0x80000000);
  PAIRS_GIVE(0, "max.bf16x2 %0, x, y", 0x00008000, 0x80000000);
}

TEST_CASE("16-bit results are rounded once, and -0 is less than +0", "[scalars]") {
  check_narrow_corners();
}

}  // namespace
}  // namespace gpusim::test
