#!/usr/bin/env bash
# Installs what Dither needs on Debian or Ubuntu, and configures build/. Arguments go to CMake.
#
# The build has CUDA if nvcc 13 is installed. If it is not and there is a GPU, NVIDIA's wheels are
# fetched into .cache/. DITHER_CUDA=on fetches them even without a GPU; DITHER_CUDA=off does without.
# DITHER_PACKAGES names more packages to install.
set -euo pipefail
cd "$(dirname "$0")/.."

install_packages() {
  local package missing=() root=()
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "installing ${missing[*]}"
  ((EUID == 0)) || root=(sudo)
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

fetch_cuda() {
  install_packages python3-pip ca-certificates
  echo "fetching the CUDA 13.0 toolkit into .cache/cuda"
  # Moved into place when whole, so that a broken download is not taken for a toolkit.
  local staging=.cache/cuda.partial library
  rm -rf "$staging" .cache/cuda
  /usr/bin/python3 -m pip install --quiet --target "$staging" \
    'cuda-toolkit[nvcc,nvvm,crt,cccl,cudart,cublas]==13.0.2'
  # Wheels cannot hold the links that nvcc and CMake look for.
  ln -s lib "$staging/nvidia/cu13/lib64"
  for library in cudart cublas cublasLt; do
    ln -s "lib$library.so.13" "$staging/nvidia/cu13/lib/lib$library.so"
  done
  mv "$staging" .cache/cuda
}

read -ra more_packages <<<"${DITHER_PACKAGES:-}"
install_packages g++ cmake ninja-build pkg-config catch2 libcli11-dev libfmt-dev nlohmann-json3-dev \
  libopenblas-openmp-dev libturbojpeg0-dev libwebp-dev libexif-dev libstb-dev zlib1g-dev \
  "${more_packages[@]}"

cuda=(-DDITHER_CUDA=OFF)
if [[ ${DITHER_CUDA:-} != off ]]; then
  if [[ -z $(find_nvcc) && (${DITHER_CUDA:-} == on || $(nvidia-smi -L 2>/dev/null) == GPU*) ]]; then
    fetch_cuda
  fi
  nvcc=$(find_nvcc)
  [[ -z $nvcc ]] || cuda=(-DDITHER_CUDA=ON "-DCMAKE_CUDA_COMPILER=$nvcc")
fi
echo "configuring build/ with ${cuda[*]}"
cmake --preset default --log-level=WARNING "${cuda[@]}" "$@" >/dev/null
