// A GPU's NCCL communicator.
#pragma once

#include <cuda_runtime_api.h>

#include "engine/device.h"

namespace dither {

class Peers {
 public:
  // Returns once every rank has come, and has passed a few bytes through `scratch` to the others.
  Peers(const Membership& membership, cudaStream_t stream, void* scratch);
  Peers(const Peers&) = delete;
  // Every graph that uses it is gone by now.
  ~Peers();

  ncclComm* get() const { return comm_; }
  // A collective that has failed never ends, so this asks NCCL while it waits.
  void wait_for(cudaEvent_t event) const;

  // While an error unwinds the stack, the GPU may be waiting for a rank that will never come.
  // Nothing may then wait for the GPU; the process is about to end anyway.
  static bool abandoned();

 private:
  ncclComm* comm_ = nullptr;
};

}  // namespace dither
