// y[i] = x[i] + table[labels[i]]
#pragma once

#include "kernels/core/context.h"

namespace dither::kernels {

struct AddEmbedding {
  static constexpr const char* kName = "add_embedding";
  static constexpr Source kSource{"embedding"};
  In x;       // [images, 1, width]
  In table;   // [1, classes, width]
  In labels;  // i32 [images, 1, 1], each a row of the table
  Out y;
};

// d_table[c] = Σ d_y[i] over the images with label c, in their order.
struct EmbeddingBackward {
  static constexpr const char* kName = "embedding_backward";
  static constexpr Source kSource{"embedding"};
  In d_y;
  In labels;
  Out d_table;  // fp32
  bool accumulate;
};

void run(const Cpu&, const AddEmbedding& args);
void run(const Cpu&, const EmbeddingBackward& args);
void run(const Cuda& cuda, const AddEmbedding& args);
void run(const Cuda& cuda, const EmbeddingBackward& args);

}  // namespace dither::kernels
