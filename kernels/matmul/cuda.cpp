// Plain products go to cuBLASLt. It is column-major, where our row-major matrix is its transpose,
// so it is asked for resultᵀ = op(b)ᵀ op(a)ᵀ. A graph records the outcome, so the descriptors and
// the heuristic are paid for once.
#include <cublasLt.h>

#include <memory>
#include <vector>

#include "kernels/core/check.h"
#include "kernels/core/error.h"
#include "kernels/matmul/matmul.h"

namespace dither::kernels {
namespace {

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) fail("cuBLASLt: {}", cublasLtGetStatusString(status));
}

// A cuBLASLt descriptor that destroys itself.
template <class Handle, auto kSet, auto kDestroy>
class Descriptor {
 public:
  template <class Create, class... Args>
  explicit Descriptor(Create create, Args... args) {
    Handle handle = nullptr;
    check(create(&handle, args...));
    handle_.reset(handle);
  }
  template <class Attribute, class Value>
  void set(Attribute attribute, Value value) {
    check(kSet(get(), attribute, &value, sizeof value));
  }
  Handle get() const { return handle_.get(); }

 private:
  struct Destroy {
    void operator()(Handle handle) const { kDestroy(handle); }
  };
  std::unique_ptr<std::remove_pointer_t<Handle>, Destroy> handle_;
};

using Operation =
    Descriptor<cublasLtMatmulDesc_t, cublasLtMatmulDescSetAttribute, cublasLtMatmulDescDestroy>;
using Operand = Descriptor<cublasLtMatrixLayout_t, cublasLtMatrixLayoutSetAttribute,
                           cublasLtMatrixLayoutDestroy>;
using Preference = Descriptor<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceSetAttribute,
                              cublasLtMatmulPreferenceDestroy>;

Operand describe(const AnyView& view) {
  require_packs(Matmul::kName, view.dtype, {view});
  const cudaDataType type = view.dtype == DType::f32    ? CUDA_R_32F
                            : view.dtype == DType::bf16 ? CUDA_R_16BF
                                                        : CUDA_R_16F;
  Operand operand(cublasLtMatrixLayoutCreate, type, view.cols, view.rows, view.row_stride);
  if (view.batch > 1) {
    operand.set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<std::int32_t>(view.batch));
    operand.set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, view.batch_stride);
  }
  return operand;
}

// Of every matrix in the batch. The heuristic assumes 256 bytes unless it is told.
std::uint32_t alignment(const AnyView& view) {
  const Index stride = view.batch > 1 ? view.batch_stride * size_of(view.dtype) : 0;
  const auto bits = reinterpret_cast<std::uintptr_t>(view.data) | stride | 256;
  return bits & -bits;
}

}  // namespace

void run(const Cuda& cuda, const Matmul& args) {
  const MatmulOptions& options = args.options;
  const AnyView addend = args.addend ? AnyView(args.addend) : AnyView(args.result);
  const float beta = args.addend ? options.beta : 0;

  Operation operation(cublasLtMatmulDescCreate, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  operation.set(CUBLASLT_MATMUL_DESC_TRANSA, options.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N);
  operation.set(CUBLASLT_MATMUL_DESC_TRANSB, options.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N);
  const Operand a = describe(args.b);
  const Operand b = describe(args.a);
  const Operand c = describe(addend);
  const Operand d = describe(args.result);

  Preference preference(cublasLtMatmulPreferenceCreate);
  preference.set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{Cuda::kWorkspaceBytes});
  // The other ways of splitting K add up their parts in the result's 16 bits.
  preference.set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                 std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  preference.set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment(args.b));
  preference.set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment(args.a));
  preference.set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment(addend));
  preference.set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment(args.result));

  std::vector<cublasLtMatmulHeuristicResult_t> proposals(options.algorithm + 1);
  int found = 0;
  check(cublasLtMatmulAlgoGetHeuristic(cuda.blas, operation.get(), a.get(), b.get(), c.get(),
                                       d.get(), preference.get(), options.algorithm + 1,
                                       proposals.data(), &found));
  require(found > 0, "cuBLASLt has no algorithm for {} times {} in {}", to_string(args.a),
          to_string(args.b), to_string(args.a.dtype));
  // A product in place must name one descriptor twice.
  auto* const addend_layout = addend.data == args.result.data ? d.get() : c.get();
  check(cublasLtMatmul(cuda.blas, operation.get(), &options.alpha, args.b.data, a.get(),
                       args.a.data, b.get(), &beta, addend.data, addend_layout, args.result.data,
                       d.get(), &proposals[found - 1].algo, cuda.workspace, Cuda::kWorkspaceBytes,
                       cuda.stream));
}

}  // namespace dither::kernels
