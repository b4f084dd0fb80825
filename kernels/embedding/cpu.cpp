#include <algorithm>

#include "kernels/core/parallel.h"
#include "kernels/embedding/embedding.h"

namespace dither::kernels {

void run(const Cpu&, const AddEmbedding& args) {
  for_each_slice(args.y, [&](Place start, Index length) {
    const Index label = *args.labels.at<std::int32_t>({start.batch});
    const float* x = args.x.at<float>(start);
    const float* entry = args.table.at<float>({0, label, start.col});
    float* y = args.y.at<float>(start);
    for (Index i = 0; i < length; ++i) y[i] = x[i] + entry[i];
  });
}

void run(const Cpu&, const EmbeddingBackward& args) {
  for_each_slice(args.d_table, [&](Place start, Index length) {
    float* sum = args.d_table.at<float>(start);
    if (!args.accumulate) std::fill_n(sum, length, 0.0F);
    for (Index image = 0; image < args.d_y.batch; ++image) {
      if (*args.labels.at<std::int32_t>({image}) != start.row) continue;
      const float* d_y = args.d_y.at<float>({image, 0, start.col});
      for (Index i = 0; i < length; ++i) sum[i] += d_y[i];
    }
  });
}

}  // namespace dither::kernels
