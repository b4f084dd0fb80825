#!/usr/bin/env bash
# Sets up, builds into build/, and runs the tests. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/setup.sh -DDITHER_TESTS=ON "$@"
cmake --build build --parallel "$(nproc)"
ctest --test-dir build --output-on-failure --no-tests=error
