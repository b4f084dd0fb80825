#!/usr/bin/env bash
# library.sh installed|fetched SOURCE BUILD CXX NVCC: builds a copy of docs/example outside the tree,
# on an installation that has been moved, or on the source without CUDA. It must learn.
set -euo pipefail
way=$1 source=$2 build=$3 cxx=$4 nvcc=${5:-}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp -r "$source/docs/example" .
(($(cat example/* | wc -l) < 100))

build_example() {
  cmake -S example -B build -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER="$cxx" "$@"
  cmake --build build --parallel "$(nproc)"
}
# learns DEVICE COMMAND...
learns() {
  "${@:2}" | tee log
  grep -q "^device: $1" log
  awk '$1 == "step" { last = $NF; if (!first) first = last } END { exit !(last > 0 && last < first / 10) }' log
}

if [[ $way == fetched ]]; then
  build_example -DDITHER_CUDA=OFF -DDITHER_GIT=unused -DFETCHCONTENT_SOURCE_DIR_DITHER="$source"
  learns CPU build/mlp
  exit
fi

cmake --install "$build" --prefix first >/dev/null
mv first 'moved here'
prefix="$scratch/moved here"
# Nothing in it leads back to the checkout.
if grep -rF -e "$source/" -e "$build/" "$prefix/lib/cmake"; then exit 1; fi
if find "$prefix/lib/dither" -type f -exec ldd {} + | grep -F -e "$source/" -e "$build/" -e 'not found'; then exit 1; fi
# An empty entry in a RUNPATH would load libraries from the working folder.
if readelf -d "$build/dither" "$prefix/bin/dither" | grep -E 'RUNPATH.*(\[:|::|:\])'; then exit 1; fi
"$prefix/bin/dither" plan --layers 1 >/dev/null

cuda=()
[[ ! -x $prefix/bin/gpusim ]] || cuda=(-DCMAKE_CUDA_COMPILER="$nvcc")
build_example -DCMAKE_PREFIX_PATH="$prefix" "${cuda[@]}"
learns CPU env CUDA_VISIBLE_DEVICES= build/mlp
if ((${#cuda[@]})); then
  learns gpusim "$prefix/bin/gpusim" build/mlp
  "$prefix/bin/dither" ladder norm --counts --shape 1x8x64
fi
