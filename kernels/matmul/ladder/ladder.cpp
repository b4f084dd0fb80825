#include "kernels/matmul/ladder/ladder.h"

#include "kernels/matmul/hopper.h"

namespace dither::kernels {

#ifdef DITHER_CUDA
template <Schedule kSchedule>
static void shipped(const Cuda& cuda, const Matmul& args) {
  run(cuda, HopperMatmul{{},
                         args.a,
                         args.b,
                         args.result,
                         args.options.transpose_b,
                         args.options.alpha,
                         kSchedule});
}
#endif

Ladder<Matmul> gemm_ladder() {
  return {
#ifdef DITHER_CUDA
      {"thread per result", "each thread reads a row of a and a row of b",
       "matmul/ladder/1_thread_per_result.cu", ladder::thread_per_result},
      {"shared tiles", "a block loads each value once, for all its threads",
       "matmul/ladder/2_shared_tiles.cu", ladder::shared_tiles},
      {"register tiles", "a thread uses each value eight times",
       "matmul/ladder/3_register_tiles.cu", ladder::register_tiles},
      {"tensor cores", "a warp multiplies whole fragments", "matmul/ladder/4_tensor_cores.cu",
       ladder::tensor_cores},
      {"pipeline", "the next tiles load while these are multiplied", "matmul/ladder/5_pipeline.cu",
       ladder::pipeline},
      {"wgmma", "the tensor cores read shared memory themselves", "matmul/ladder/6_hopper_wgmma.cu",
       ladder::wgmma, true},
      {"tma", "one thread asks for whole boxes", "matmul/ladder/7_hopper_tma.cu", ladder::tma,
       true},
      {"roles", "that thread runs ahead, and no warp waits for another",
       "matmul/ladder/8_hopper_roles.cu", ladder::roles, true},
      {"shipped, wide", "pairs of blocks stay resident, and share their loads",
       "matmul/main_loop.cuh", shipped<Schedule::wide>, true},
      {"shipped, turns", "one tile is stored behind the next one's product", "matmul/main_loop.cuh",
       shipped<Schedule::turns>, true},
      {"cublaslt", "the yardstick, and what other cards run", "matmul/cuda.cpp", run},
#endif
  };
}

}  // namespace dither::kernels
