#include <omp.h>

#include "kernels/copy/copy.h"
#include "kernels/core/parallel.h"
#include "kernels/matmul/blas.h"
#include "kernels/matmul/matmul.h"

namespace dither::kernels {

void run(const Cpu& cpu, const Matmul& args) {
  if (args.addend && args.addend.data != args.result.data) {
    run(cpu, Copy{.source = args.addend, .target = args.result});
  }
  const MatmulOptions& options = args.options;
  const auto multiply = [&](Index i) {
    const auto member = [i](const auto& view) {
      return matrix(view.template at<float>({i}), view.rows, view.cols, view.row_stride);
    };
    gemm(member(args.result), member(args.a).transposed(options.transpose_a),
         member(args.b).transposed(options.transpose_b), options.alpha,
         args.addend ? options.beta : 0);
  };
  // A matrix to each thread where there are enough; otherwise BLAS shares out each product.
  if (args.result.batch >= omp_get_max_threads()) {
    parallel_for(args.result.batch, multiply);
  } else {
    for (Index i = 0; i < args.result.batch; ++i) multiply(i);
  }
}

}  // namespace dither::kernels
