// The heuristic and cublasLtMatmul: everything that is checked before a product is queued.
#include <algorithm>
#include <cstring>
#include <vector>

#include "test/gpusim/cublaslt/product.h"
#include "test/gpusim/cudart/library.h"

namespace gpusim {
namespace {

constexpr uint64_t kWorkspaceAlignment = 256;

// The one algorithm needs all that the heuristic was promised, as a real one may.
struct Algorithm {
  static constexpr uint64_t kSignature = 0x6d6973757067;
  uint64_t signature = kSignature;
  Preference needs;
};
static_assert(sizeof(Algorithm) <= sizeof(cublasLtMatmulAlgo_t));

void check_types(const Product& product) {
  require(product.operation.compute_type == CUBLAS_COMPUTE_32F, kUnsupported,
          "only CUBLAS_COMPUTE_32F is modelled");
  require(product.operation.scale_type == CUDA_R_32F, kUnsupported, "the scale type must be f32");
  const cudaDataType_t input = product.a.layout.type;
  const cudaDataType_t output = product.d.layout.type;
  require(input == CUDA_R_16BF || input == CUDA_R_16F || input == CUDA_R_32F, kUnsupported,
          "A must be bf16, f16 or f32");
  require(product.b.layout.type == input, kUnsupported, "A and B differ in type");
  require(product.c.layout.type == output, kUnsupported, "C and D differ in type");
  require(output == input || output == CUDA_R_32F, kUnsupported, "D must be f32, or of A's type");
}

void check_shape(const Matrix& matrix, int64_t rows, int64_t columns, bool transposed) {
  const Layout& layout = matrix.layout;
  if (transposed) std::swap(rows, columns);
  require(layout.rows == rows && layout.columns == columns, kInvalid, "{} is {} x {}, not {} x {}",
          matrix.name, layout.rows, layout.columns, rows, columns);
  require(std::min(rows, columns) > 0, kInvalid, "{} is empty", matrix.name);
  require(std::max({rows, columns, layout.leading}) <= INT32_MAX, kUnsupported,
          "a size of {} exceeds 32 bits", matrix.name);
  require(layout.batch_stride >= 0, kUnsupported, "{} has a negative batch stride", matrix.name);
}

Product checked_product(cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t a,
                        cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c,
                        cublasLtMatrixLayout_t d) {
  const Product product{Operations::get(operation),
                        {"A", Layouts::get(a)},
                        {"B", Layouts::get(b)},
                        {"C", Layouts::get(c ? c : d)},
                        {"D", Layouts::get(d)}};
  check_types(product);
  const Layout& result = product.d.layout;
  check_shape(product.a, result.rows, product.depth(), product.operation.transposes_a);
  check_shape(product.b, product.depth(), result.columns, product.operation.transposes_b);
  check_shape(product.c, result.rows, result.columns, false);
  check_shape(product.d, result.rows, result.columns, false);
  for (const Matrix* matrix : {&product.a, &product.b, &product.c, &product.d}) {
    const Layout& layout = matrix->layout;
    const bool broadcasts = matrix == &product.c && layout.leading == 0;
    require(layout.leading >= layout.rows || broadcasts, kInvalid,
            "the leading dimension of {} is {}, less than its {} rows", matrix->name,
            layout.leading, layout.rows);
    require(layout.batches > 0 && layout.batches == result.batches, kInvalid,
            "{} has {} batches, and D has {}", matrix->name, layout.batches, result.batches);
  }
  return product;
}

// Matrices may interleave without touching, as parts of one wider matrix do, so columns are
// compared.
struct Column {
  uint64_t begin;
  uint64_t end;
  bool written;
};

void add_columns(std::vector<Column>& columns, const Matrix& matrix, bool written) {
  const uint64_t bytes = matrix.layout.rows * matrix.element_bytes();
  for (int batch = 0; batch < matrix.layout.batches; ++batch) {
    for (int64_t j = 0; j < matrix.layout.columns; ++j) {
      const uint64_t begin = matrix.column_address(batch, j);
      columns.push_back({begin, begin + bytes, written});
    }
  }
}

// Whether a column of D touches another of its own, or one of `input`.
bool collides(const Matrix& d, const Matrix* input) {
  std::vector<Column> columns;
  add_columns(columns, d, true);
  if (input) add_columns(columns, *input, false);
  std::sort(columns.begin(), columns.end(),
            [](const Column& a, const Column& b) { return a.begin < b.begin; });
  uint64_t written_until = 0;
  uint64_t used_until = 0;
  for (const Column& column : columns) {
    if (column.begin < (column.written ? used_until : written_until)) return true;
    used_until = std::max(used_until, column.end);
    if (column.written) written_until = column.end;
  }
  return false;
}

void check_overlaps(const Product& product) {
  const Matrix& d = product.d;
  const bool interleaved =
      d.layout.batches > 1 && d.layout.batch_stride * d.element_bytes() < d.batch_bytes();
  require(!interleaved || !collides(d, nullptr), kInvalid, "the batches of D overlap");
  const auto check = [&](const Matrix& input) {
    const bool apart =
        input.address + input.bytes() <= d.address || d.address + d.bytes() <= input.address;
    require(apart || !collides(d, &input), kInvalid, "D overlaps {}", input.name);
  };
  check(product.a);
  check(product.b);
  const Matrix& c = product.c;
  if (c.address == d.address) {
    require(c.layout.leading == d.layout.leading &&
                (d.layout.batches == 1 || c.layout.batch_stride == d.layout.batch_stride),
            kInvalid, "C is D, but their layouts differ");
  } else if (product.beta != 0) {
    check(c);
  }
}

Preference needs_of(const cublasLtMatmulAlgo_t* opaque) {
  if (!opaque) return {};
  Algorithm algorithm;
  std::memcpy(static_cast<void*>(&algorithm), opaque, sizeof algorithm);
  require(algorithm.signature == Algorithm::kSignature, kInvalid,
          "the algorithm did not come from the heuristic");
  return algorithm.needs;
}

}  // namespace
}  // namespace gpusim

using namespace gpusim;

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t Adesc,
    cublasLtMatrixLayout_t Bdesc, cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc,
    cublasLtMatmulPreference_t preference, int requested,
    cublasLtMatmulHeuristicResult_t heuristicResultsArray[], int* count) {
  return library_call(__func__, [&] {
    Contexts::get(handle);
    not_null(count, "the count") = 0;
    require(requested > 0, kInvalid, "{} algorithms were requested", requested);
    checked_product(operation, Adesc, Bdesc, Cdesc, Ddesc);
    const Algorithm algorithm{.needs = Preferences::get(preference)};
    not_null(heuristicResultsArray, "the result") = {
        .workspaceSize = algorithm.needs.workspace_bytes,
        .state = CUBLAS_STATUS_SUCCESS,
        .wavesCount = 1};
    std::memcpy(&heuristicResultsArray->algo, &algorithm, sizeof algorithm);
    *count = 1;
  });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t computeDesc,
                              const void* alpha, const void* a, cublasLtMatrixLayout_t Adesc,
                              const void* b, cublasLtMatrixLayout_t Bdesc, const void* beta,
                              const void* c, cublasLtMatrixLayout_t Cdesc, void* d,
                              cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t* algo,
                              void* workspace, size_t workspaceSizeInBytes, cudaStream_t stream) {
  return library_call(__func__, [&] {
    Contexts::get(handle);
    Product product = checked_product(computeDesc, Adesc, Bdesc, Cdesc, Ddesc);
    product.alpha = host_scalar(kInvalid, "alpha", alpha);
    product.beta = host_scalar(kInvalid, "beta", beta);
    const Preference needs = needs_of(algo);
    const auto place = [&](Matrix& matrix, const void* pointer, uint32_t alignment) {
      matrix.address = address_of(pointer);
      check_memory(kInvalid, matrix.name, matrix.address, matrix.bytes(),
                   std::max<int64_t>(alignment, matrix.element_bytes()));
    };
    place(product.a, a, needs.alignments[0]);
    place(product.b, b, needs.alignments[1]);
    if (c || product.beta != 0) place(product.c, c, needs.alignments[2]);
    place(product.d, d, needs.alignments[3]);
    check_overlaps(product);

    require(workspaceSizeInBytes >= needs.workspace_bytes, kInvalid,
            "the workspace has {} bytes, and the algorithm needs {}", workspaceSizeInBytes,
            needs.workspace_bytes);
    if (workspaceSizeInBytes > 0) {
      check_memory(kInvalid, "the workspace", address_of(workspace), workspaceSizeInBytes,
                   kWorkspaceAlignment);
      product.workspace = {address_of(workspace), workspaceSizeInBytes};
    }
    check_launch(CUBLAS_STATUS_EXECUTION_FAILED, "the product's launch",
                 [&] { enqueue(stream, [product] { multiply(product); }); });
  });
}
