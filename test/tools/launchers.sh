#!/usr/bin/env bash
# launchers.sh DITHER: each launcher that is installed gives the same run as --gpus 2.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
{ printf '\0\0\10\3\0\0\0\10\0\0\0\10\0\0\0\10'; seq 500 | head -c 512; } >images-idx3
{ printf '\0\0\10\1\0\0\0\10\1\1\1'; head -c 5 /dev/zero; } >labels-idx1
train=("$1" train --data images-idx3 --heads 1 --head-dim 64 --layers 2 --image-size 8 --patch-size 4
  --batch-size 3 --steps 3 --sample-steps 1 --muon --rank-timeout 60)

tried=0
try() {
  command -v "$1" >/dev/null || return 0
  # gpusim's libraries are for the ranks alone: PyTorch's launcher cannot load them.
  env -u LD_LIBRARY_PATH "$@" env "LD_LIBRARY_PATH=${LD_LIBRARY_PATH:-}" "${train[@]}" --out "$1"
  cmp "$1/samples/step-00000003.png" own/samples/step-00000003.png
  diff <(cut -d , -f 1-3 "$1/metrics.jsonl") <(cut -d , -f 1-3 own/metrics.jsonl)
  tried=$((tried + 1))
}

"${train[@]}" --gpus 2 --out own
try mpirun.openmpi -n 2 --oversubscribe --allow-run-as-root
try mpirun.mpich -n 2
try torchrun --nproc-per-node 2 --master-addr 127.0.0.1 --master-port $((20000 + RANDOM % 9000)) --no-python
((tried > 0)) || exit 77
