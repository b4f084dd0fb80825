#!/usr/bin/env bash
# gpu-report.sh [--gpusim] [FOLDER [FLAGS...]]
#
# Runs the CUDA tests, times the proxy's and DiT-L's steps, and trains DiT-L for a moment. The
# results go to FOLDER (gpu-report/). FLAGS, such as --micro-batch 32, go to every timing and to the
# training. It needs no network, and runs from the bundle that tools/bundle.sh makes. --gpusim
# tries the bundle without a GPU; the times then mean nothing.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
simulate=
if [[ ${1:-} == --gpusim ]]; then
  simulate=yes
  shift
fi
results=${1:-gpu-report}
flags=("${@:2}")
mkdir -p "$results"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

bundle=$here
if [[ ! -x $bundle/dither_test ]]; then
  archive=$here/../build/dither-gpu.tar.gz
  # Where the build is at hand, the bundle is made anew, so that it is never behind the source.
  [[ -f $archive && ! -f $here/../build/build.ninja ]] || "$here/bundle.sh"
  tar -xzf "$archive" -C "$scratch"
  bundle=$scratch/dither-gpu
fi

# Where PyTorch is installed, CUDA's libraries may be nowhere but in its wheels.
wheels=$(python3 -c 'import nvidia; print(*(p + "/cu13/lib" for p in nvidia.__path__), sep=":")' 2>/dev/null || true)
libraries=${simulate:+$bundle/gpusim-libs:}$bundle/lib:${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}
libraries+=${wheels:+$wheels:}${CUDA_HOME:-/usr/local/cuda}/lib64
bundled() { LD_LIBRARY_PATH=$libraries DITHER_TEST_DEVICE=cuda "$bundle/$1" "${@:2}"; }

report=$results/report.txt
say() { echo "$@" | tee -a "$report"; }
failures=0
# Runs one part, logs all of it, and shows its end. A failure does not stop the other parts.
part() {
  local status=0
  say "== $1"
  "${@:2}" >"$scratch/output" 2>&1 || status=$?
  { echo "== $1"; cat "$scratch/output"; } >>"$results/log.txt"
  say "$(tail -n 12 "$scratch/output" | grep -v '^$')"
  ((status == 0)) || { say "FAILED with status $status"; failures=$((failures + 1)); }
}

machine() {
  cat "$bundle/VERSION"
  nvidia-smi --query-gpu=name,driver_version,memory.total,power.limit --format=csv,noheader || true
  LD_LIBRARY_PATH=$libraries ldd "$bundle/dither" | grep -E 'libcu|not found'
  bundled dither bench step --device cuda --heads 1 --layers 1 --image-size 16 --batch-size 1 >/dev/null
}

timing() { bundled dither bench step --device cuda --json "$@" "${flags[@]}" | tee -a "$results/steps.jsonl"; }

# 256 grey images of random bytes, in two classes.
training() {
  { printf '\0\0\10\3\0\0\1\0\0\0\1\0\0\0\1\0'; head -c $((256 ** 3)) /dev/urandom; } >"$scratch/images-idx3"
  { printf '\0\0\10\1\0\0\1\0\1'; head -c 255 /dev/zero; } >"$scratch/labels-idx1"
  bundled dither train --device cuda --data "$scratch/images-idx3" --out "$scratch/run" \
    --classes 1000 --muon --steps 20 --sample-steps 4 "${flags[@]}" &&
    cp "$scratch/run/metrics.jsonl" "$results/metrics.jsonl"
}

rm -f "$report" "$results"/{log.txt,steps.jsonl,metrics.jsonl}
part "the machine" machine
if ((failures)); then
  say "This needs a GPU, its driver, and libcudart.so.13 and libcublasLt.so.13 in LD_LIBRARY_PATH,"
  say "in CUDA_HOME/lib64, or in the wheels that python3 sees."
  exit 1
fi
part "tests" bundled dither_test '~[host]'
part "proxy, Adam" timing --heads 2
part "proxy, Muon" timing --heads 2 --muon
part "DiT-L, Adam" timing
part "DiT-L, Muon" timing --muon
part "DiT-L trains" training
say "$failures parts failed; the results are in $results"
((failures == 0))
