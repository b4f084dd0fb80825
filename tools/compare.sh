#!/usr/bin/env bash
# Sets up, builds, times Dither and the PyTorch baseline, and prints the ratios.
#
#   --models dit-l|proxy|small|proxy-4...   by default the first two on a GPU, and the others on the CPU
#   --work adam|muon|sample...              by default all three
#   --device auto|cpu|cuda
#   --flags='FLAG...'                       for both programs
#   --out FILE                              also write the ratios as JSON
#
# Example:
#   tools/compare.sh --models proxy --work muon --flags='--batch-size 64'
set -euo pipefail
source "$(dirname "$0")/help.sh"
root=$(cd "$(dirname "$0")/.." && pwd)

# torch.compile builds against Python's headers.
DITHER_PACKAGES="python3-venv python3-dev" "$root/tools/setup.sh"
cmake --build "$root/build" --parallel "$(nproc)" --target dither
dither=$root/build/dither
exec "$root/tools/baseline/python.sh" "$root/tools/baseline" compare --dither "${dither@Q}" "$@"
