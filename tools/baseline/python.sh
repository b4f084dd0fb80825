#!/usr/bin/env bash
# Runs a Python that has PyTorch: DITHER_PYTHON, or python3, or else one that it sets up in .cache/.
set -euo pipefail

[[ -z ${DITHER_PYTHON:-} ]] || exec "$DITHER_PYTHON" "$@"
if python3 -c 'import torch, safetensors' 2>/dev/null; then
  exec python3 "$@"
fi
environment=$(dirname "$0")/../../.cache/baseline
if [[ ! -f $environment/complete ]]; then
  echo "installing PyTorch into .cache/baseline" >&2
  python3 -m venv "$environment"
  "$environment/bin/pip" install --quiet torch numpy safetensors
  touch "$environment/complete"
fi
exec "$environment/bin/python" "$@"
