// ada_norm.h's forward pass, from the plainest kernel up. docs/guide/norms.md walks up it.
#pragma once

#include "kernels/ada_norm/ada_norm.h"
#include "kernels/core/rung.h"

namespace dither::kernels {

Ladder<AdaNorm> norm_ladder();

namespace ladder {
void thread_per_row(const Cuda& cuda, const AdaNorm& args);
void warp_per_row(const Cuda& cuda, const AdaNorm& args);
void packs(const Cuda& cuda, const AdaNorm& args);
void row_in_registers(const Cuda& cuda, const AdaNorm& args);
}  // namespace ladder

}  // namespace dither::kernels
