#include "kernels/ada_norm/ladder/ladder.h"

namespace dither::kernels {

Ladder<AdaNorm> norm_ladder() {
  return {
#ifdef DITHER_CUDA
      {"thread per row", "each thread walks along its row, twice",
       "ada_norm/ladder/1_thread_per_row.cu", ladder::thread_per_row},
      {"warp per row", "neighbouring lanes take neighbouring values",
       "ada_norm/ladder/2_warp_per_row.cu", ladder::warp_per_row},
      {"packs", "a lane moves 16 bytes at a time", "ada_norm/ladder/3_packs.cu", ladder::packs},
      {"row in registers", "the stream is not read back", "ada_norm/ladder/4_row_in_registers.cu",
       ladder::row_in_registers},
      {"shipped", "a thread keeps its columns' modulation for many rows", "ada_norm/cuda.cu", run},
#endif
  };
}

}  // namespace dither::kernels
