#!/bin/sh
# Usage: launcher.sh GPUSIM
set -u
gpusim=$1

# expect STATUS TEXT COMMAND...
expect() {
  status=$1 text=$2
  shift 2
  output=$("$@" 2>&1)
  case "$?:$output" in
    "$status":*"$text"*) ;;
    *) echo "$*: expected status $status and '$text', got: $output" && exit 1 ;;
  esac
}

expect 0 Usage "$gpusim" --help
expect 7 "" "$gpusim" sh -c 'exit 7'
expect 0 "x --help --arch" "$gpusim" echo x --help --arch
expect 0 gpusim-libs:/kept env LD_LIBRARY_PATH=/kept "$gpusim" printenv LD_LIBRARY_PATH
expect 0 sm_90 "$gpusim" --arch sm_90 printenv GPUSIM_ARCH
expect 1 "sm_80 or sm_90" "$gpusim" --arch sm_70 true
expect 0 4 "$gpusim" --gpus=4 printenv GPUSIM_GPUS
expect 1 "from 1 to 64" "$gpusim" --gpus none true
expect 1 "from 2 to 108" "$gpusim" --multiprocessors 132 true
expect 1 "" env GPUSIM_GPUS=4 "$gpusim" printenv GPUSIM_GPUS
expect 1 "lazy or eager" "$gpusim" --copies soon true
expect 1 "whole number" "$gpusim" --seed -1 true
expect 1 "cannot write" "$gpusim" --stats no-such-folder/stats.json true
expect 1 "no command" "$gpusim"
expect 127 "cannot run" "$gpusim" ./no-such-program

alone=$(mktemp -d)
trap 'rm -r "$alone"' EXIT
expect 0 '{"launches": [' "$gpusim" --stats "$alone/stats.json" cat "$alone/stats.json"
cp "$gpusim" "$alone"
expect 1 "libcudart.so.13 is missing" "$alone/gpusim" true
