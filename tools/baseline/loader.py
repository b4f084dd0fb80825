"""`dither bench data` with PyTorch's DataLoader, for images that have the right size already."""

import argparse
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy
import torch

Decode = Callable[[Any], torch.Tensor]

WARM_UPS = 8


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument(
        "--reader",
        choices=["pillow", "torchvision", "datasets"],
        default="pillow",
        help="the package to read with: the first two take class folders, and datasets Parquet",
    )
    parser.add_argument("--workers", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--batch-size", type=int, default=256)
    parser.add_argument("--repeats", type=int, default=50)


def pixels(picture: Any) -> torch.Tensor:
    """The least that a worker can do: floats, flips and planes are left to the GPU."""
    rgb = picture if picture.mode == "RGB" else picture.convert("RGB")
    return torch.from_numpy(numpy.array(rgb))


class Decoded:
    def __init__(self, rows: Any, decode: Decode) -> None:
        self.rows, self.decode = rows, decode

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        row = self.rows[index]
        return self.decode(row["image"]), row["label"]


def open_dataset(path: Path, reader: str) -> Decoded:
    """Imports only the package that is asked for."""
    if reader == "datasets":
        import datasets

        shards = sorted(str(shard) for shard in path.rglob("train-*.parquet"))
        return Decoded(datasets.Dataset.from_parquet(shards), pixels)
    rows = [
        {"image": str(file), "label": label}
        for label, folder in enumerate(sorted(path.iterdir()))
        for file in sorted(folder.iterdir())
    ]
    if reader == "torchvision":
        from torchvision.io import decode_image

        return Decoded(rows, lambda file: decode_image(file, mode="RGB").permute(1, 2, 0))
    from PIL import Image

    return Decoded(rows, lambda file: pixels(Image.open(file)))


def bench_loader(flags: argparse.Namespace) -> dict[str, object]:
    dataset = open_dataset(flags.data, flags.reader)
    # One long epoch, with batches to spare, so that the workers never run dry.
    count = flags.batch_size * (WARM_UPS + flags.repeats + 4 * flags.workers)
    batches = iter(
        torch.utils.data.DataLoader(
            dataset,
            batch_size=flags.batch_size,
            sampler=torch.utils.data.RandomSampler(dataset, num_samples=count),
            num_workers=flags.workers,
        )
    )
    for _ in range(WARM_UPS):
        next(batches)
    start = time.perf_counter()
    for _ in range(flags.repeats):
        next(batches)
    seconds = time.perf_counter() - start
    return {
        "pytorch": torch.__version__,
        "workers": flags.workers,
        "images_per_second": flags.repeats * flags.batch_size / seconds,
    }
