#!/usr/bin/env bash
# ladder.sh gemm|norm [FLAG]...
#
# Sets up and builds with CUDA, even without a GPU, and runs `dither ladder`.
#
# Example:
#   tools/ladder.sh gemm
set -euo pipefail
source "$(dirname "$0")/help.sh"
cd "$(dirname "$0")/.."

DITHER_CUDA=on tools/setup.sh -DDITHER_TESTS=ON
cmake --build build --parallel "$(nproc)" --target dither gpusim
build/dither ladder "$@"
