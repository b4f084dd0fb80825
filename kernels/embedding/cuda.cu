// y = x + table[label], in bf16, with the table's gradient in fp32. Forward, a thread owns a pack
// of y. Backward, it owns a pack of the table and searches the labels for its row, which needs
// neither atomics nor a sort. Both are a few microseconds of memory traffic. y rounds on its store.
#include "kernels/core/launch.cuh"
#include "kernels/embedding/embedding.h"

namespace dither::kernels {
namespace {

__global__ void add_embedding(DITHER_ARGS AddEmbedding args) {
  Place place;
  if (!find_pack(args.y, place)) return;
  const int label = *args.labels.at<int>({place.batch});
  const Pack x = load(args.x.at<bf16>(place));
  const Pack entry = load(args.table.at<bf16>({0, label, place.col}));
  store(args.y.at<bf16>(place), make_pack([&](int i) { return x[i] + entry[i]; }));
}

__global__ void embedding_backward(DITHER_ARGS EmbeddingBackward args) {
  Place place;
  if (!find_pack(args.d_table, place)) return;
  Pack sum = args.accumulate ? load(args.d_table.at<float>(place)) : Pack{};
  for (int image = 0; image < args.d_y.batch; ++image) {
    if (*args.labels.at<int>({image}) != place.row) continue;
    const Pack d_y = load(args.d_y.at<bf16>({image, 0, place.col}));
    sum = make_pack([&](int i) { return sum[i] + d_y[i]; });
  }
  store(args.d_table.at<float>(place), sum);
}

}  // namespace

void run(const Cuda& cuda, const AddEmbedding& args) {
  require_packs(args.kName, DType::bf16, {args.x, args.table, args.y});
  launch_packs(cuda, add_embedding, args, args.y);
}

void run(const Cuda& cuda, const EmbeddingBackward& args) {
  require_packs(args.kName, DType::bf16, {args.d_y});
  require_packs(args.kName, DType::f32, {args.d_table});
  launch_packs(cuda, embedding_backward, args, args.d_table);
}

}  // namespace dither::kernels
