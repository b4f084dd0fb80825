#!/bin/sh
# strict-build.sh STRICT_NVCC NVCC SOURCE: the build refuses each slow form of SOURCE, and takes its twin.
set -u
compile() { sh "$strict" "$nvcc" -cubin -arch=sm_90a -Xptxas=--warn-on-spills -o /dev/null "$source" "$@" 2>&1; }
strict=$1 nvcc=$2 source=$3

# refused TEXT FLAG
refused() {
  if output=$(compile "$2"); then
    echo "$2 compiled: $output" && exit 1
  fi
  case $output in
    *"$1"*"error: a kernel spills"*) ;;
    *) echo "$2 failed for another reason: $output" && exit 1 ;;
  esac
}

compile || exit 1
refused "spilled to local memory" --maxrregcount=32
refused "(C75" -DTOUCH_IN_FLIGHT
