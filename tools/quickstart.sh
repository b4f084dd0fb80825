#!/usr/bin/env bash
# Sets up, builds, trains a small DiT on Fashion-MNIST with Adam and with Muon, and compares the two.
# Arguments go to `dither sweep`, which takes the flags of `dither train`.
#
# Example:
#   tools/quickstart.sh --steps 200
set -euo pipefail
source "$(dirname "$0")/help.sh"
cd "$(dirname "$0")/.."

DITHER_PACKAGES=dataset-fashion-mnist tools/setup.sh
cmake --build build --parallel "$(nproc)" --target dither
build/dither sweep tools/experiments/quickstart.json "$@"
