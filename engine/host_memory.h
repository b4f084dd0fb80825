#pragma once

#include "engine/files.h"
#include "kernels/core/portable.h"

namespace dither {

// What this process can still take without swapping or being killed: Linux's own estimate, within
// the limit of every control group that it is in. Containers and Slurm set those.
Index free_host_bytes(const fs::path& root = "/");

// What it holds now.
Index resident_bytes();

}  // namespace dither
