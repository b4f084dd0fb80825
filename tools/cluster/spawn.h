// --gpus N: one process becomes N, and stays to pass on signals and to clear up.
#pragma once

#include <functional>

#include "tools/cluster/place.h"

namespace dither {

// Calls `run_rank` in each of `count` child processes, and returns the job's exit status once all
// have ended. It forks, so it must come before any use of CUDA or of threads.
int spawn_ranks(int count, const std::function<int(const JobPlace&)>& run_rank);

}  // namespace dither
