#!/usr/bin/env bash
# gpu-report.sh [--rehearse] [--out FOLDER] [STAGE...]
#
# Tests and times Dither on a GPU, in stages, the most valuable first. Without STAGE it runs all;
# --list names them. Each has a time limit, and its figures go to FOLDER/<card>.json and .md as soon
# as it ends, beside those of earlier runs. FOLDER is docs/results, or gpu-report/ outside a checkout.
# It runs from the bundle that tools/bundle.sh makes, and needs no network.
#
# --rehearse runs the stages at toy sizes under gpusim, with the baseline on the CPU, into a new
# temporary folder. DITHER_STAGE_SECONDS sets the time limit.
#
# Example:
#   tools/gpu-report.sh check step-dit-l
set -euo pipefail

all_stages=(check step-dit-l step-proxy kernels optimizer baseline-dit-l baseline-proxy
  baseline-sample tests tests-hopper ranks step-all-gpus train optimizer-all-gpus
  step-dit-l-adam step-proxy-adam kernels-proxy sample-dit-l sample-proxy ladder-gemm ladder-norm)
limit=${DITHER_STAGE_SECONDS:-450}
here=$(cd "$(dirname "$0")" && pwd)
published=$here/../docs/results

rehearse='' results='' stages=()
while (($#)); do
  case $1 in
    --rehearse) rehearse=yes ;;
    --out) results=${2:?--out needs a folder} && shift ;;
    --list) printf '%s\n' "${all_stages[@]}" && exit ;;
    -h | --help) sed -n '2,/^set /s/^# \?//p' "$0" && exit ;;
    *)
      [[ " ${all_stages[*]} " == *" $1 "* ]] || { echo "$1 is no flag or stage; see --help and --list" >&2 && exit 2; }
      stages+=("$1")
      ;;
  esac
  shift
done
((${#stages[@]})) || stages=("${all_stages[@]}")

scratch=$(mktemp -d)
running=
trap '[[ -z $running ]] || kill "$running"; rm -rf "$scratch"' EXIT

bundle=$here
python=("${DITHER_PYTHON:-python3}")
if [[ ! -x $bundle/dither_test ]]; then
  archive=$here/../build/dither-gpu.tar.gz
  # Where the build is at hand, the bundle is made anew, so that it is never behind the source.
  [[ -f $archive && ! -f $here/../build/build.ninja ]] || "$here/bundle.sh"
  tar -xzf "$archive" -C "$scratch"
  bundle=$scratch/dither-gpu
  python=("$here/baseline/python.sh")
  [[ -n $results$rehearse ]] || results=$published
fi
[[ -n $results || -z $rehearse ]] || results=$(mktemp -d -t dither-rehearsal.XXXXXX)
results=${results:-gpu-report}
if [[ -n $rehearse && $(realpath -m "$results") == "$(realpath -m "$published")" ]]; then
  echo "a rehearsal is no result, so it cannot go to $results" >&2
  exit 2
fi
mkdir -p "$results"

# Where PyTorch is installed, CUDA's libraries may be nowhere but in its wheels.
wheels=$(python3 -c 'import nvidia; print(*(f"{p}/{part}/lib" for p in nvidia.__path__ for part in ("cu13", "cudnn", "nccl")), sep=":")' 2>/dev/null || true)
libraries=${rehearse:+$bundle/gpusim-libs:}$bundle/lib:${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}
libraries+=${wheels:+$wheels:}${CUDA_HOME:-/usr/local/cuda}/lib64
gpus=$(nvidia-smi -L 2>/dev/null | grep -c '^GPU' || true)
[[ -z ${CUDA_VISIBLE_DEVICES:-} ]] || gpus=$(tr , '\n' <<<"$CUDA_VISIBLE_DEVICES" | wc -l)
[[ -z $rehearse ]] || gpus=2
gpus=$((gpus > 0 ? gpus : 1))
bundled=(env "LD_LIBRARY_PATH=$libraries" DITHER_TEST_DEVICE=cuda "DITHER_TEST_GPUS=$gpus" "GPUSIM_GPUS=$gpus")
dither=("${bundled[@]}" "$bundle/dither")

toy=() few=() widths=256,512,1024 batches=64,256,1024 tests='~[host]~[.]' baseline_device=cuda
hopper_tests='[hopper],[hopper-large],[parity],[train]'
if [[ -n $rehearse ]]; then
  hopper_tests='[hopper]'
  toy=(--heads 1 --layers 1 --image-size 32 --batch-size 2) few=(--repeats 2)
  widths=128,256 batches=1,2 tests='~[host]~[.]~[large]' baseline_device=cpu
fi

# 256 grey images of random bytes, in two classes.
make_data() {
  { printf '\0\0\10\3\0\0\1\0\0\0\1\0\0\0\1\0'; head -c $((256 ** 3)) /dev/urandom; } >"$scratch/images-idx3"
  { printf '\0\0\10\1\0\0\1\0\1'; head -c 255 /dev/zero; } >"$scratch/labels-idx1"
}

figures=$scratch/figures.json
# Sets `line` to a stage's command.
choose_line() {
  local model=() compare
  [[ $1 != *proxy* ]] || model=(--heads 2)
  local common=(--device cuda "${model[@]}" "${toy[@]}" --out "$figures")
  compare=("${python[@]}" "$bundle/baseline" compare --dither "${dither[*]@Q}" --dither-device cuda
    --device "$baseline_device" "--flags=${toy[*]} ${few[*]}" --out "$figures")
  [[ $1 != *all-gpus ]] || common+=(--gpus "$gpus")
  case $1 in
    check) line=("${dither[@]}" check "${common[@]}") ;;
    step-*-adam) line=("${dither[@]}" bench step "${common[@]}" "${few[@]}") ;;
    step-*) line=("${dither[@]}" bench step --muon "${common[@]}" "${few[@]}") ;;
    kernels*) line=("${dither[@]}" bench kernels "${common[@]}" "${few[@]}") ;;
    ladder-*) line=("${dither[@]}" ladder "${1#ladder-}" ${rehearse:+--shape 2x32x32} --out "$figures" "${few[@]}") ;;
    sample-*) line=("${dither[@]}" bench sample "${common[@]}" "${few[@]}") ;;
    optimizer*) line=("${dither[@]}" bench optimizer --widths "$widths" --batch-sizes "$batches" "${common[@]}" "${few[@]}") ;;
    baseline-sample) line=("${compare[@]}" --models dit-l proxy --work sample) ;;
    baseline-*) line=("${compare[@]}" --models "${1#baseline-}" --work adam muon) ;;
    tests) line=("${bundled[@]}" DITHER_TEST_KERNELS=portable "$bundle/dither_test" "$tests") ;;
    tests-hopper) line=("${bundled[@]}" GPUSIM_ARCH=sm_90 DITHER_TEST_KERNELS=hopper "$bundle/dither_test" "$hopper_tests") ;;
    ranks) line=("${bundled[@]}" DITHER_TEST_KERNELS=portable "$bundle/dither_test" '[ranks]') ;;
    train)
      make_data || true  # train then fails by itself, and the report goes on
      line=("${dither[@]}" train --device cuda --data "$scratch/images-idx3" --out "$scratch/run"
        --gpus "$gpus" --classes 1000 --muon --steps 20 --sample-steps 4 "${toy[@]}")
      ;;
  esac
}

device=$(timeout 60 "${dither[@]}" check --device cuda --only copy --batch-size 1 | sed -n 's/^device  *//p' || true)
if [[ -z $device ]]; then
  echo "This needs a GPU, its driver, libcudart.so.13, libcublasLt.so.13 and libnccl.so.2. They" >&2
  echo "can be in LD_LIBRARY_PATH, in CUDA_HOME/lib64, or in the wheels that python3 sees." >&2
  exit 1
fi
card=$(tr -cs 'A-Za-z0-9\n' - <<<"${device#NVIDIA }" | tr '[:upper:]' '[:lower:]')
report=$results/$card
# A folder of its own starts from what is published, so that it can be copied over that.
[[ -f $report.json || ! -f $published/$card.json ]] || cp "$published/$card.json" "$report.json"
build=$(head -n 1 "$bundle/VERSION")
build+=$(nvidia-smi --query-gpu=driver_version,power.limit --format=csv,noheader 2>/dev/null | sed -n '1s/^/, driver /p' || true)

failed=()
for stage in "${stages[@]}"; do
  echo "== $stage" | tee -a "$report.log"
  choose_line "$stage"
  start=$SECONDS status=0
  # timeout ends the stage's whole process group, which a Ctrl-C reaches only through the trap.
  timeout --kill-after 10 "$limit" "${line[@]}" >"$scratch/output" 2>&1 </dev/null &
  running=$!
  wait "$running" || status=$?
  running=
  case $status in
    0) outcome=ok ;;
    124) outcome="stopped after $limit s" ;;
    *) outcome="failed with status $status" ;;
  esac
  cat "$scratch/output" >>"$report.log"
  tail -n 18 "$scratch/output" | cut -c 1-160
  echo "$stage: $outcome" | tee -a "$report.log"
  found=()
  [[ ! -s $figures ]] || found=("$figures")
  "${bundled[@]}" "$bundle/dither_record" "$report" "$stage" "$outcome" $((SECONDS - start)) "$build" "${found[@]}" || status=1
  ((status == 0)) || failed+=("$stage")
  rm -rf "$figures" "$scratch/run"
done
echo "${#failed[@]} of ${#stages[@]} stages failed${failed[*]:+: ${failed[*]}}; see $report.md and $report.log"
((${#failed[@]} == 0))
