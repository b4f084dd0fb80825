#!/usr/bin/env bash
# Sets up, builds, and trains a small DiT on Fashion-MNIST. Arguments go to `dither train`.
set -euo pipefail
cd "$(dirname "$0")/.."

DITHER_PACKAGES=dataset-fashion-mnist tools/setup.sh
cmake --build build --parallel "$(nproc)" --target dither
build/dither train --data /usr/share/datasets/fashion-mnist --out runs/quickstart --muon \
  --heads 1 --layers 4 --image-size 28 --patch-size 7 --batch-size 64 --steps 1000 "$@"
