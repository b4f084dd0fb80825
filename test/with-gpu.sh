#!/bin/sh
# with-gpu.sh GPUSIM COMMAND...: runs the command on this machine's GPU, or under gpusim without one.
if nvidia-smi -L 2>/dev/null | grep -q '^GPU'; then
  shift
  export DITHER_TEST_KERNELS="${DITHER_TEST_KERNELS:-portable}"
fi
exec "$@"
