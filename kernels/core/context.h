// Where a kernel runs. Every kernel is an argument struct and two overloads of run().
#pragma once

#include <cstddef>
#include <vector>

#include "kernels/core/view.h"

struct CUstream_st;
struct cublasLtContext;
struct ncclComm;

namespace dither {

// Where a kernel's code is, under kernels/. The CPU's is always in cpu.cpp.
struct Source {
  const char* folder;
  const char* cuda_file = "cuda.cu";
};

// Computes in fp32, on OpenMP's threads.
struct Cpu {
  // Room that belongs to the calling thread, until it asks again.
  static float* scratch(Index count) {
    thread_local std::vector<float> room;
    if (static_cast<Index>(room.size()) < count) room.resize(count);
    return room.data();
  }
};

// Computes in bf16, queued on a stream.
struct Cuda {
  static constexpr std::size_t kWorkspaceBytes = std::size_t{32} << 20;

  CUstream_st* stream = nullptr;
  cublasLtContext* blas = nullptr;
  void* workspace = nullptr;
  ncclComm* peers = nullptr;
};

}  // namespace dither
