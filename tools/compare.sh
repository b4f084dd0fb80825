#!/usr/bin/env bash
# Sets up, builds, times Dither and the PyTorch baseline, and prints the ratios. Try --help.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

# torch.compile builds against Python's headers.
DITHER_PACKAGES="python3-venv python3-dev" "$root/tools/setup.sh"
cmake --build "$root/build" --parallel "$(nproc)" --target dither
dither=$root/build/dither
exec "$root/tools/baseline/python.sh" "$root/tools/baseline" compare --dither "${dither@Q}" "$@"
