#!/usr/bin/env python3
"""Turns the published PyTorch trainer's weights into a file for `dither sample` and `--init`."""

import argparse
import sys
import zipfile
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save

# What torch.compile, DistributedDataParallel and AveragedModel put before a name.
WRAPPERS = {"_orig_mod", "module"}
OUTPUT_LAYER = "final_layer.linear.weight"


def inert(*_: object) -> None:
    """Stands in for a function that a file names."""


def read(path: Path) -> Any:
    if path.suffix == ".safetensors":
        return load_file(path)
    with path.open("rb") as file:
        if not zipfile.is_zipfile(file):
            raise ValueError("it is cut short, or not from torch.save")
    # A Muon checkpoint names functions of the script that saved it. None is imported or run.
    named = torch.serialization.get_unsafe_globals_in_checkpoint(path)
    with torch.serialization.safe_globals([(inert, name) for name in named]):
        return torch.load(path, map_location="cpu", weights_only=True, mmap=True)


def unwrapped(state: Any) -> dict[str, Any]:
    if not isinstance(state, dict):
        raise ValueError("it holds no state dict")
    return {
        ".".join(part for part in str(name).split(".") if part not in WRAPPERS): value
        for name, value in state.items()
    }


def choose_weights(content: Any, raw: bool) -> dict[str, Any]:
    state = unwrapped(content)
    if "ema_model" in state and not raw:
        average = unwrapped(state["ema_model"])
        if average.get("n_averaged") != 0:
            return average
        print("the average has not started, so these are the trained weights", file=sys.stderr)
    return unwrapped(state.get("model", state))


def convert(source: Path, target: Path, raw: bool) -> None:
    if target.exists():
        raise ValueError(f"{target} exists already")
    weights = choose_weights(read(source), raw)
    weights.pop("n_averaged", None)
    if OUTPUT_LAYER not in weights:
        raise ValueError(f"it has no {OUTPUT_LAYER}, so it is not this model")
    for name, value in weights.items():
        if not isinstance(value, torch.Tensor) or not value.isfinite().all():
            raise ValueError(f"{name} is not a tensor of finite values")
    if not weights[OUTPUT_LAYER].any():
        print(
            "WARNING: these weights are untrained. The model.pth of a run of up to 20,000 steps "
            "always is; convert its last checkpoint_step_N.pt instead.",
            file=sys.stderr,
        )
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(target.name + ".partial")
    tensors = {name: value.float().contiguous() for name, value in weights.items()}
    partial.write_bytes(save(tensors, {"format": "pt"}))  # save_file hides it from other users
    partial.rename(target)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Example: tools/from_pytorch.py model.pth theirs.safetensors"
    )
    parser.add_argument("source", type=Path, help="a .pth, .pt or .safetensors file")
    parser.add_argument("target", type=Path, help="the .safetensors file to write")
    parser.add_argument(
        "--raw", action="store_true", help="of a checkpoint, take the weights and not their average"
    )
    arguments = parser.parse_args()
    try:
        convert(arguments.source, arguments.target, arguments.raw)
    except Exception as error:  # the readers have no narrower kind in common
        sys.exit(f"cannot convert {arguments.source}: {error}")


if __name__ == "__main__":
    main()
