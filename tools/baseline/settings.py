"""What a step depends on, under the names and defaults of `dither train`'s flags."""

import argparse
import math
from dataclasses import dataclass, fields

CHOICES = {
    "norm": ["layer", "rms"],
    "muon_scale": ["spectral", "rms"],
    "device": ["auto", "cpu", "cuda"],
    "precision": ["auto", "fp32", "bf16"],
    "compile": ["on", "off"],
}


@dataclass(frozen=True)
class Settings:
    heads: int = 8
    head_dim: int = 128
    layers: int = 24
    image_size: int = 256
    patch_size: int = 16
    classes: int = 1000
    norm: str = "layer"
    batch_size: int = 256
    lr: float = 4e-4
    muon: bool = False
    muon_lr: float = math.nan  # until it is given
    muon_scale: str = "spectral"
    sample_steps: int = 50
    device: str = "auto"
    precision: str = "auto"
    compile: str = "on"

    @property
    def width(self) -> int:
        return self.heads * self.head_dim

    @property
    def ff_width(self) -> int:
        return math.ceil(8 * self.width / 3 / 128) * 128

    @property
    def side(self) -> int:
        return self.image_size // self.patch_size

    @property
    def muon_rate(self) -> float:
        default = 4e-3 if self.muon_scale == "spectral" else self.lr
        return default if math.isnan(self.muon_lr) else self.muon_lr


def add_flags(parser: argparse.ArgumentParser) -> None:
    for name, default in vars(Settings()).items():
        flag = "--" + name.replace("_", "-")
        if isinstance(default, bool):
            parser.add_argument(flag, action="store_true")
        else:
            parser.add_argument(
                flag, type=type(default), default=default, choices=CHOICES.get(name)
            )


def from_flags(flags: argparse.Namespace) -> Settings:
    return Settings(**{field.name: getattr(flags, field.name) for field in fields(Settings)})
