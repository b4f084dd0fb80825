#!/usr/bin/env bash
# gpu-report.sh BUILD: a stage that fails or hangs costs only itself. Runs a rehearsal from a bundle
# of links to the build, in which the tests hang and Python fails.
set -euo pipefail
build=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
bundle="$scratch/a bundle"
mkdir "$bundle"
cp "$(dirname "$0")/../../tools/gpu-report.sh" "$bundle"
ln -s "$build"/{dither,dither_record,gpusim-libs} "$bundle"
echo test >"$bundle/VERSION"

tests_do() { printf '#!/bin/sh\n%s\n' "$1" >"$bundle/dither_test" && chmod +x "$bundle/dither_test"; }
report() { DITHER_PYTHON=false "$bundle/gpu-report.sh" --rehearse --out "$scratch/out" "$@"; }
fails() { ! "$@"; }
outcome_is() { grep -A 1 "^ \"$1\": {" "$scratch/out/gpusim.json" | grep -q "\"outcome\": \"$2"; }

tests_do 'exit 0'
fails report baseline-proxy step-proxy tests
outcome_is baseline-proxy 'failed with status 1'
outcome_is step-proxy ok
grep -q '^step_ms ' "$scratch/out/gpusim.md"

tests_do 'sleep 600'
DITHER_STAGE_SECONDS=1 fails report tests
outcome_is 'tests, tried again' 'stopped after 1 s'
outcome_is tests ok
outcome_is step-proxy ok

fails report no-such-stage
fails "$bundle/gpu-report.sh" --rehearse --out "$bundle/../docs/results"
[[ ! -e $scratch/docs ]]
