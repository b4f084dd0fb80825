// The cuBLASLt stand-in: its products, and each thing that it refuses.
#include <cublasLt.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <omp.h>

#include <array>
#include <cmath>
#include <utility>

#include "test/gpusim/tests/support.h"

namespace gpusim::test {
namespace {

constexpr int kM = 5;
constexpr int kN = 3;
constexpr int kK = 7;
constexpr int kLeading = 16;
constexpr int kStride = 128;
constexpr int kBatches = 2;
constexpr int kElements = kBatches * kStride;
constexpr size_t kWorkspaceBytes = 1024;

float value_at(int index) { return static_cast<float>(index * index % 7 - 3); }

struct Operand {
  void* data;
  cudaDataType type;
  int rows;
  int columns;
  int leading = kLeading;
  int32_t batches = kBatches;
  int64_t stride = kStride;
  uint32_t alignment = 256;
};

// A valid call, which a test changes in one respect.
struct Call {
  Operand a, b, c, d;
  std::byte* workspace;
  size_t workspace_bytes = kWorkspaceBytes;
  std::array<cublasOperation_t, 2> transposes = {CUBLAS_OP_N, CUBLAS_OP_N};
  cudaDataType scale_type = CUDA_R_32F;
  float alpha = 2;
  float beta = 0;
  cudaStream_t stream = nullptr;

  cublasStatus_t run() const {
    cublasLtHandle_t handle = nullptr;
    cublasLtMatmulDesc_t operation = nullptr;
    cublasLtMatmulPreference_t preference = nullptr;
    cublasLtCreate(&handle);
    cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, scale_type);
    cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_TRANSA, &transposes[0], 4);
    cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_TRANSB, &transposes[1], 4);
    cublasLtMatmulPreferenceCreate(&preference);
    cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                         &kWorkspaceBytes, 8);
    const auto describe = [&](const Operand& x, cublasLtMatmulPreferenceAttributes_t alignment) {
      cublasLtMatrixLayout_t layout = nullptr;
      cublasLtMatrixLayoutCreate(&layout, x.type, x.rows, x.columns, x.leading);
      cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &x.batches, 4);
      cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                       &x.stride, 8);
      cublasLtMatmulPreferenceSetAttribute(preference, alignment, &x.alignment, 4);
      return layout;
    };
    const std::array layouts = {describe(a, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES),
                                describe(b, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES),
                                describe(c, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES),
                                describe(d, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES)};
    cublasLtMatmulHeuristicResult_t choice{};
    int found = 0;
    cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(handle, operation, layouts[0], layouts[1], layouts[2],
                                       layouts[3], preference, 1, &choice, &found);
    if (found == 1) {
      status = cublasLtMatmul(handle, operation, &alpha, a.data, layouts[0], b.data, layouts[1],
                              &beta, c.data, layouts[2], d.data, layouts[3], &choice.algo,
                              workspace, workspace_bytes, stream);
    }
    for (cublasLtMatrixLayout_t layout : layouts) cublasLtMatrixLayoutDestroy(layout);
    cublasLtMatmulPreferenceDestroy(preference);
    cublasLtMatmulDescDestroy(operation);
    cublasLtDestroy(handle);
    return status;
  }

  // When all of A, B and C hold `value_at`.
  float expected(int batch, int i, int j) const {
    const auto at = [&](int row, int column, cublasOperation_t transposed) {
      if (transposed != CUBLAS_OP_N) std::swap(row, column);
      return value_at(batch * kStride + column * kLeading + row);
    };
    float sum = 0;
    for (int k = 0; k < kK; ++k) sum += at(i, k, transposes[0]) * at(k, j, transposes[1]);
    return alpha * sum + beta * at(i, j, CUBLAS_OP_N);
  }
};

template <class T>
constexpr cudaDataType kTypeOf = std::is_same_v<T, float>    ? CUDA_R_32F
                                 : std::is_same_v<T, __half> ? CUDA_R_16F
                                                             : CUDA_R_16BF;

template <class In, class Out>
struct Problem {
  template <class T>
  static std::vector<T> values() {
    return tabulate(kElements, [](int i) { return T(value_at(i)); });
  }

  void check(const Buffer<Out>& result) const {
    const std::vector<Out> got = result.read();
    for (int batch = 0; batch < kBatches; ++batch) {
      for (int j = 0; j < kN; ++j) {
        for (int i = 0; i < kM; ++i) {
          REQUIRE(float(got[batch * kStride + j * kLeading + i]) == call.expected(batch, i, j));
        }
      }
    }
  }

  Buffer<In> a{values<In>()}, b{values<In>()};
  Buffer<Out> c{values<Out>()}, d{kElements};
  Buffer<std::byte> workspace{2 * kWorkspaceBytes};
  Call call{{a.get(), kTypeOf<In>, kM, kK},
            {b.get(), kTypeOf<In>, kK, kN},
            {c.get(), kTypeOf<Out>, kM, kN},
            {d.get(), kTypeOf<Out>, kM, kN},
            workspace.get()};
};

using Bf16Problem = Problem<__nv_bfloat16, __nv_bfloat16>;

template <class In, class Out>
void check_product(cublasOperation_t transpose_a, cublasOperation_t transpose_b) {
  Problem<In, Out> problem;
  Call& call = problem.call;
  call.transposes = {transpose_a, transpose_b};
  if (transpose_a == CUBLAS_OP_T) std::swap(call.a.rows, call.a.columns);
  if (transpose_b == CUBLAS_OP_T) std::swap(call.b.rows, call.b.columns);
  call.beta = -1;
  REQUIRE(call.run() == CUBLAS_STATUS_SUCCESS);
  problem.check(problem.d);
  call.d = call.c;
  REQUIRE(call.run() == CUBLAS_STATUS_SUCCESS);
  problem.check(problem.c);
}

TEST_CASE("products are right, in place and out of place", "[cublaslt]") {
  const auto transpose_a = GENERATE(CUBLAS_OP_N, CUBLAS_OP_T);
  const auto transpose_b = GENERATE(CUBLAS_OP_N, CUBLAS_OP_T);
  check_product<__nv_bfloat16, __nv_bfloat16>(transpose_a, transpose_b);
  check_product<__nv_bfloat16, float>(transpose_a, transpose_b);
  check_product<__half, __half>(transpose_a, transpose_b);
  check_product<__half, float>(transpose_a, transpose_b);
}

// D = 2 op(A) op(B) - C in f32, with A, B and C each the start of `values`.
struct DenseProblem {
  static constexpr int kDepth = 600;

  std::vector<float> solve(const std::vector<float>& values) const {
    const Buffer<float> in(values), out(size_t{1} * rows * columns);
    const Buffer<std::byte> workspace(kWorkspaceBytes);
    const auto dense = [](const Buffer<float>& buffer, int height, int width, bool transposed) {
      if (transposed) std::swap(height, width);
      return Operand{buffer.get(), CUDA_R_32F, height, width, height, 1};
    };
    const cublasOperation_t form = transposes ? CUBLAS_OP_T : CUBLAS_OP_N;
    const Call call{.a = dense(in, rows, kDepth, transposes),
                    .b = dense(in, kDepth, columns, transposes),
                    .c = dense(in, rows, columns, false),
                    .d = dense(out, rows, columns, false),
                    .workspace = workspace.get(),
                    .transposes = {form, form},
                    .beta = -1};
    REQUIRE(call.run() == CUBLAS_STATUS_SUCCESS);
    return out.read();
  }

  int rows, columns;
  bool transposes;
};

TEST_CASE("a product's bits do not depend on the host's threads", "[cublaslt]") {
  // The stand-in does the first size in one piece, and the second in several.
  const int rows = GENERATE(150, 555);
  const DenseProblem problem{rows, rows / 2, GENERATE(false, true)};
  const auto values =
      tabulate(rows * DenseProblem::kDepth, [](int i) { return std::sin(static_cast<float>(i)); });
  const int usual = omp_get_max_threads();
  const std::vector<float> expected = problem.solve(values);
  for (const int threads : {1, 2, 3, 5}) {
    omp_set_num_threads(threads);
    const bool same = problem.solve(values) == expected;
    CAPTURE(rows, threads);
    CHECK(same);
    CHECK(omp_get_max_threads() == threads);
  }
  omp_set_num_threads(usual);
}

TEST_CASE("a product in several pieces is right", "[cublaslt]") {
  constexpr int kDepth = DenseProblem::kDepth;
  const DenseProblem problem{555, 277, GENERATE(false, true)};
  const auto values = tabulate(problem.rows * kDepth, [](int i) { return value_at(i % 101); });
  const auto at = [&](int row, int column, int height, int width) {
    return values[problem.transposes ? row * width + column : column * height + row];
  };
  const bool right = problem.solve(values) == tabulate(problem.rows * problem.columns, [&](int n) {
                       float sum = 0;
                       for (int k = 0; k < kDepth; ++k) {
                         sum += at(n % problem.rows, k, problem.rows, kDepth) *
                                at(k, n / problem.rows, kDepth, problem.columns);
                       }
                       return 2 * sum - values[n];
                     });
  CHECK(right);
}

TEST_CASE_METHOD(Bf16Problem, "a graph bakes in alpha, and beta 0 ignores C", "[cublaslt]") {
  call.c = call.d;  // still poison
  REQUIRE_OK(cudaStreamCreate(&call.stream));
  REQUIRE_OK(cudaStreamBeginCapture(call.stream, cudaStreamCaptureModeGlobal));
  REQUIRE(call.run() == CUBLAS_STATUS_SUCCESS);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  REQUIRE_OK(cudaStreamEndCapture(call.stream, &graph));
  REQUIRE_OK(cudaGraphInstantiate(&executable, graph));
  CHECK(__hisnan(d.read()[0]));

  const float captured = std::exchange(call.alpha, 100.0F);
  REQUIRE_OK(cudaGraphLaunch(executable, call.stream));
  REQUIRE_OK(cudaStreamSynchronize(call.stream));
  call.alpha = captured;
  check(d);
}

void require_refusal(cublasStatus_t expected, const std::string& phrase,
                     const std::function<cublasStatus_t()>& call) {
  cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
  const std::string why = stderr_of([&] { status = call(); });
  CAPTURE(phrase, why);
  CHECK(status == expected);
  CHECK(why.find(phrase) != std::string::npos);
}

constexpr auto kInvalid = CUBLAS_STATUS_INVALID_VALUE;
constexpr auto kUnsupported = CUBLAS_STATUS_NOT_SUPPORTED;

TEST_CASE_METHOD(Bf16Problem, "invalid products are refused", "[cublaslt]") {
  const auto changed = [&](const std::function<void(Call&)>& change) {
    Call copy = call;
    change(copy);
    return copy.run();
  };
  const auto refuses = [&](cublasStatus_t status, const char* phrase,
                           const std::function<void(Call&)>& change) {
    require_refusal(status, phrase, [&] { return changed(change); });
  };
  REQUIRE(call.run() == CUBLAS_STATUS_SUCCESS);

  refuses(kUnsupported, "A and B differ", [](Call& x) { x.b.type = CUDA_R_16F; });
  refuses(kUnsupported, "C and D differ", [](Call& x) { x.c.type = CUDA_R_32F; });
  refuses(kUnsupported, "D must be", [](Call& x) { x.c.type = x.d.type = CUDA_R_16F; });
  refuses(kUnsupported, "scale type", [](Call& x) { x.scale_type = CUDA_R_16BF; });
  refuses(kInvalid, "B is 6 x 3", [](Call& x) { x.b.rows = kK - 1; });
  refuses(kInvalid, "A is 5 x 7", [](Call& x) { x.transposes[0] = CUBLAS_OP_T; });
  refuses(kInvalid, "C is 5 x 2", [](Call& x) { x.c.columns = kN - 1; });
  refuses(kInvalid, "leading dimension of A", [](Call& x) { x.a.leading = kM - 1; });
  refuses(kInvalid, "B has 1 batches", [](Call& x) { x.b.batches = 1; });
  refuses(kInvalid, "A is null", [](Call& x) { x.a.data = nullptr; });
  refuses(kInvalid, "of B are out of bounds", [](Call& x) { x.b.stride = kElements; });
  refuses(kInvalid, "batches of D overlap", [](Call& x) { x.d.stride = 0; });
  refuses(kInvalid, "D overlaps A", [](Call& x) { x.d.data = x.a.data; });
  refuses(kInvalid, "D overlaps B", [](Call& x) { x.d.data = x.b.data; });
  refuses(kInvalid, "their layouts differ", [](Call& x) {
    x.c.data = x.d.data;
    x.c.leading = kM;
  });
  refuses(kInvalid, "algorithm needs 1024", [](Call& x) { x.workspace_bytes = 512; });
  refuses(kInvalid, "workspace at", [](Call& x) { x.workspace += 128; });
  refuses(kInvalid, "workspace are out of bounds", [](Call& x) { x.workspace_bytes *= 4; });

  // D lies in the rows that A leaves unused, which is fine once the heuristic knows its alignment.
  call.d.data = a.get() + 8;
  require_refusal(kInvalid, "not aligned to 256", [&] { return call.run(); });
  CHECK(changed([](Call& x) { x.d.alignment = 16; }) == CUBLAS_STATUS_SUCCESS);
}

TEST_CASE("invalid attributes and handles are refused", "[cublaslt]") {
  cublasLtMatmulDesc_t operation = nullptr;
  REQUIRE(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F) ==
          CUBLAS_STATUS_SUCCESS);
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    return cublasLtMatmulDescSetAttribute(operation, attribute, &value, sizeof value);
  };
  constexpr auto kTransposeA = CUBLASLT_MATMUL_DESC_TRANSA;
  CHECK(set(kTransposeA, CUBLAS_OP_T) == CUBLAS_STATUS_SUCCESS);
  require_refusal(kInvalid, "4 bytes, not 8", [&] { return set(kTransposeA, int64_t{1}); });
  require_refusal(kInvalid, "not a transposition", [&] { return set(kTransposeA, 9); });
  require_refusal(kInvalid, "not modelled", [&] { return set(CUBLASLT_MATMUL_DESC_EPILOGUE, 1); });
  CHECK(cublasLtMatmulDescDestroy(operation) == CUBLAS_STATUS_SUCCESS);
  require_refusal(kInvalid, "destroyed", [&] { return set(kTransposeA, CUBLAS_OP_T); });
}

}  // namespace
}  // namespace gpusim::test
