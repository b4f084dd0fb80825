#!/usr/bin/env bash
# Sets up, builds into build/, and runs the tests. Arguments go to CMake.
#
# Example:
#   tools/test.sh -DDITHER_SANITIZERS=ON
set -euo pipefail
source "$(dirname "$0")/help.sh"
cd "$(dirname "$0")/.."

tools/setup.sh -DDITHER_TESTS=ON "$@"
cmake --build build --parallel "$(nproc)"
ctest --test-dir build --output-on-failure --no-tests=error
