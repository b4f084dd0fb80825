#!/usr/bin/env bash
# Builds build/dither-gpu.tar.gz: all that gpu-report.sh needs on another machine, except the C
# library, the NVIDIA driver and CUDA's own libraries.
#
# Example:
#   tools/bundle.sh
set -euo pipefail
source "$(dirname "$0")/help.sh"
cd "$(dirname "$0")/.."

DITHER_CUDA=on DITHER_CUDNN=on tools/setup.sh -DDITHER_TESTS=ON
cmake --build build --parallel "$(nproc)" --target dither dither_test dither_record dither_cudnn gpusim

staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
bundle=$staging/dither-gpu
mkdir -p "$bundle/lib"
cp -a build/{dither,dither_test,dither_record,libdither_cudnn.so,libdither_convolution.so,libdither_faults.so,gpusim-libs,parity,inception.json} tools/{gpu-report.sh,baseline} "$bundle"
ldd build/dither build/dither_test | awk '$2 == "=>" { print $3 }' | sort -u |
  grep -Ev '/lib(cudart|cublasLt|nccl|c|m|mvec|dl|rt|pthread)\.so' | xargs cp -L -t "$bundle/lib"
strip "$bundle"/{dither,dither_test,dither_record,libdither_cudnn.so,libdither_convolution.so}
{
  git describe --always --dirty 2>/dev/null || true
  echo "built with $(getconf GNU_LIBC_VERSION)"
} >"$bundle/VERSION"

archive=build/dither-gpu.tar.gz
tar -czf "$archive" -C "$staging" dither-gpu
if (($(stat -c %s "$archive") >= 50000000)); then
  echo "$archive has outgrown 50 MB" >&2
  exit 1
fi
du -h "$archive"
