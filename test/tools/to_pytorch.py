"""to_pytorch.py MODEL FOLDER: weights in each form in which PyTorch trainers save them."""

import sys

import torch
from safetensors.torch import load_file


def split_qkv():
    """A Muon optimizer's state names functions such as this one."""


weights = load_file(sys.argv[1])
others = {name: value + 1 for name, value in weights.items()}


def checkpoint(model, average, count):
    return {
        "model": model,
        "ema_model": {"n_averaged": torch.tensor(count)}
        | {f"module.{name}": value for name, value in average.items()},
        "optimizer": {"param_groups": [{"param_split_fn": split_qkv}]},
    }


for name, content in {
    "plain.pth": weights,
    "compiled.pth": {f"_orig_mod.{name}": value.double() for name, value in weights.items()},
    "early.pt": checkpoint(weights, others, 0),
    "late.pt": checkpoint(others, weights, 7),
}.items():
    torch.save(content, f"{sys.argv[2]}/{name}")
