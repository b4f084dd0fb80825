#!/usr/bin/env python3
"""Fetches, checks and converts the Inception weights that define FID, for `dither --inception`."""

import argparse
import hashlib
import io
import sys
import urllib.request
from pathlib import Path

import torch
from safetensors.torch import save

URL = (
    "https://github.com/toshas/torch-fidelity/releases/download/v0.2.0/"
    "weights-inception-2015-12-05-6726825d.pth"
)
SHA256 = "6726825d0af5f729cebd5821db510b11b1cfad8faad88a03f1befd49fb9129b2"
MOST_BYTES = 1 << 27
PATIENCE_SECONDS = 60


def read(source: str) -> bytes:
    url = source if "://" in source else Path(source).resolve().as_uri()
    with urllib.request.urlopen(url, timeout=PATIENCE_SECONDS) as stream:
        content: bytes = stream.read(MOST_BYTES)
    return content


def convert(source: str, target: Path, sha256: str) -> None:
    if target.exists():
        raise ValueError(f"{target} exists already")
    target.parent.mkdir(parents=True, exist_ok=True)
    content = read(source)
    found = hashlib.sha256(content).hexdigest()
    if found != sha256.lower():
        raise ValueError(f"its {len(content):,} bytes have the SHA-256 {found}, not {sha256}")
    # PyTorch's safe reader refuses files from before 1.6. Only the published one is trusted.
    state = torch.load(io.BytesIO(content), map_location="cpu", weights_only=found != SHA256)
    tensors = {
        name: value.float().contiguous()
        for name, value in state.items()
        if not name.startswith("fc.") and not name.endswith("num_batches_tracked")
    }
    partial = target.with_name(target.name + ".partial")
    partial.write_bytes(save(tensors, {"format": "pt", "dither.source_sha256": found}))
    partial.rename(target)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Example: tools/fetch_inception.py inception.safetensors"
    )
    parser.add_argument("target", type=Path, help="the .safetensors file to write")
    parser.add_argument(
        "--source", default=URL, help="a local copy of the .pth file, or a URL (%(default)s)"
    )
    parser.add_argument(
        "--sha256", default=SHA256, help="to accept other weights, whose figures are not FID"
    )
    arguments = parser.parse_args()
    try:
        convert(arguments.source, arguments.target, arguments.sha256)
    except Exception as error:  # the readers have no narrower kind in common
        sys.exit(f"cannot use {arguments.source}: {error}")
    print(f"wrote {arguments.target}; give it to dither as --inception")


if __name__ == "__main__":
    main()
