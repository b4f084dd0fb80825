#!/usr/bin/env bash
# includes.sh SOURCE: fails if an include goes against the order of the layers in docs/design.md.
set -euo pipefail

# A file includes only its own layer and those before it. Folders joined by "|" are one step, and do
# not include each other. A file belongs to the longest of these paths that holds it.
layers='kernels/core kernels engine engine/ops models|optim|data
  tools/cli tools/cluster tools/output tools/settings tools/cudnn tools/trials tools/tuning
  tools/training tools/evaluation tools/runs tools/measure|tools/report|tools/sweep
  tools/commands tools/record|tools/main.cpp'
# Only these see NVIDIA's headers.
nvidia='^(kernels/|tools/cudnn/|engine/[a-z]+_cuda\.)'

check() {
  cd "$1"
  grep -r --include='*.h' --include='*.cpp' --include='*.cu' --include='*.cuh' '^#include' \
    kernels engine models optim data tools | awk -F '[:"<>]' -v layers="${layers//$'\n'/}" -v nvidia="${nvidia//\\/\\\\}" '
    function layer_of(path,    name, best) {
      for (name in step) if (index(path "/", name "/") == 1 && length(name) > length(best)) best = name
      return best
    }
    BEGIN { for (n = split(layers, steps, " "); n > 0; --n) for (i = split(steps[n], names, "|"); i > 0; --i) step[names[i]] = n }
    /include "/ {
      from = layer_of($1); to = layer_of($3)
      if (from == "" || to == "" || (from != to && step[to] >= step[from])) { print $1 " includes " $3; ++wrong }
    }
    ($3 ~ /^(cuda|cublas|cudnn|nccl|nvtx)|\.cuh$/) && $1 !~ nvidia { print $1 " includes " $3; ++wrong }
    END { exit wrong || !NR }'
}

(check "$1")

# It must notice each kind of mistake.
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
for mistake in 'engine "models/dit.h"' 'optim "data/image.h"' 'kernels/core "kernels/adam/adam.h"' \
  'tools/runs "test/support/rig.h"' 'tools/new "engine/tape.h"' 'models <cuda_runtime_api.h>'; do
  mkdir -p "$scratch"/{kernels,engine,models,optim,data,tools} "$scratch/${mistake% *}"
  echo "#include ${mistake#* }" >"$scratch/${mistake% *}/a.h"
  [[ $(check "$scratch") == *' includes '* ]] || { echo "not noticed: $mistake" && exit 1; }
  rm "$scratch/${mistake% *}/a.h"
done
