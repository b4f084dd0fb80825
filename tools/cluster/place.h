// A process's place in its job, and how it finds rank 0.
#pragma once

#include "engine/ranks.h"
#include "tools/cluster/socket.h"

namespace dither {

constexpr int kMaxRanks = 4096;

struct JobPlace {
  Ranks ranks;
  bool one_machine = true;
  bool own_gpu_only = false;  // the launcher may have hidden every GPU but this rank's
  std::string job;            // tells this job's ranks from any other's
  // Where rank 0 listens. Without a port it takes any, and tells the others through a file.
  std::string host;
  int port = 0;
  Socket listener;  // if it listens already
};

// From the variables of torchrun, mpirun or srun. A process that none of them started is alone.
JobPlace place_from_environment();

std::string host_name();

}  // namespace dither
