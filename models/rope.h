// "Golden gate" RoPE: each pair of each head measures a token's position along a direction of its
// own, and the directions are spread round the circle by the golden ratio.
#pragma once

#include <vector>

#include "engine/ops/ops.h"

namespace dither {

// [heads, head_dim / 2, 2]: each pair's frequency, as a vector (along y, along x).
std::vector<float> rope_frequencies(Index heads, Index head_dim);

// For a grid of side × side tokens.
Rope golden_gate_rope(Index heads, Index head_dim, Index side);

}  // namespace dither
