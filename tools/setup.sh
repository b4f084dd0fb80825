#!/usr/bin/env bash
# Installs what Dither needs on Debian or Ubuntu, and configures build/. Arguments go to CMake.
#
# The build has CUDA if nvcc 13 is installed. If it is not and there is a GPU, NVIDIA's wheels are
# fetched into .cache/. DITHER_CUDA=on fetches them even without a GPU; DITHER_CUDA=off does without.
# DITHER_CUDNN=on fetches what `bench kernels` needs to time cuDNN's attention.
# DITHER_CUTLASS=on fetches CUTLASS, against which gpusim is calibrated.
# DITHER_ARROW=off does without Apache Arrow, which reads Parquet files.
# DITHER_PACKAGES names more packages to install.
#
# Example:
#   DITHER_CUDA=off tools/setup.sh -DDITHER_TESTS=OFF
set -euo pipefail
source "$(dirname "$0")/help.sh"
cd "$(dirname "$0")/.."

install_packages() {
  local package missing=() root=()
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || root=(sudo)
  if ! command -v apt-get >/dev/null || ! "${root[@]}" true 2>/dev/null; then
    echo "Installing ${missing[*]} needs apt, and root or sudo. docs/installing.md shows how to do without." >&2
    exit 1
  fi
  echo "installing ${missing[*]}"
  "${root[@]}" apt-get update -qq
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

wheels=$PWD/.cache/cuda/nvidia/cu13

find_nvcc() {
  local nvcc
  for nvcc in "${CUDACXX:-}" "$(command -v nvcc)" /usr/local/cuda/bin/nvcc "$wheels/bin/nvcc"; do
    if [[ -x $nvcc && $("$nvcc" --version) == *"release 13."* ]]; then
      echo "$nvcc"
      return
    fi
  done
}

# fetch_wheels FOLDER ARGUMENTS...: moved into place when whole, so a broken download is not used.
fetch_wheels() {
  [[ ! -d $1 ]] || return 0
  install_packages python3-pip ca-certificates
  echo "fetching ${*:2} into $1"
  rm -rf "$1.partial"
  PIP_ROOT_USER_ACTION=ignore /usr/bin/python3 -m pip install --quiet --target "$1.partial" "${@:2}"
  mv "$1.partial" "$1"
}

fetch_cuda() {
  local library
  fetch_wheels .cache/cuda 'cuda-toolkit[nvcc,nvvm,crt,cccl,cudart,cublas,nvtx]==13.0.2'
  # Wheels cannot hold the links that nvcc and CMake look for.
  for library in cudart cublas cublasLt; do
    ln -sf "lib$library.so.13" "$wheels/lib/lib$library.so"
  done
  ln -sfn lib "$wheels/lib64"
}

# The libraries that are no part of the toolkit whose nvcc is $1.
fetch_libraries() {
  local headers
  headers=$(dirname "$(realpath "$1")")/../include
  [[ -f $headers/nccl.h ]] || fetch_wheels .cache/nccl --no-deps nvidia-nccl-cu13==2.28.9
  [[ ${DITHER_CUTLASS:-} != on ]] || fetch_wheels .cache/cutlass --no-deps nvidia-cutlass==4.2.0.0
  [[ ${DITHER_CUDNN:-} != on ]] || fetch_wheels .cache/cudnn-frontend --no-deps nvidia-cudnn-frontend==1.18.0
  [[ -f $headers/cudnn.h ]] || fetch_wheels .cache/cudnn --no-deps nvidia-cudnn-cu13==9.19.0.56
}

read -ra more_packages <<<"${DITHER_PACKAGES:-}"
install_packages g++ cmake ninja-build pkg-config catch2 libcli11-dev libfmt-dev nlohmann-json3-dev \
  libopenblas-openmp-dev libturbojpeg0-dev libwebp-dev libexif-dev libstb-dev zlib1g-dev \
  libarchive-dev libutf8proc-dev libxxhash-dev python3 "${more_packages[@]}"
# Debian has no Apache Arrow, but its makers' wheel holds the C++ library.
[[ ${DITHER_ARROW:-} == off ]] || fetch_wheels .cache/arrow --no-deps pyarrow==23.0.1

cuda=(-DDITHER_CUDA=OFF)
if [[ ${DITHER_CUDA:-} != off ]]; then
  if [[ -z $(find_nvcc) && (${DITHER_CUDA:-} == on || $(nvidia-smi -L 2>/dev/null) == GPU*) ]]; then
    fetch_cuda
  fi
  nvcc=$(find_nvcc)
  [[ -z $nvcc ]] || cuda=(-DDITHER_CUDA=ON "-DCMAKE_CUDA_COMPILER=$nvcc")
  [[ -z $nvcc ]] || fetch_libraries "$nvcc"
fi
echo "configuring build/ with ${cuda[*]}"
cmake --preset default --log-level=WARNING "${cuda[@]}" "$@" >/dev/null
