"""Times Dither and the baseline in turn, each in a process of its own, and prints the ratios."""

import argparse
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch

MODELS = {
    "dit-l": "--batch-size 256",
    "proxy": "--heads 2 --batch-size 256",
    "small": "--heads 1 --layers 4 --image-size 28 --patch-size 7 --classes 10 --batch-size 64",
    "proxy-4": "--heads 2 --batch-size 4",
}
# The command, and the figure that it reports.
WORK = {
    "adam": ("bench step", "step_ms"),
    "muon": ("bench step --muon", "step_ms"),
    "sample": ("bench sample", "batch_ms"),
}
# What Dither's arena has: memory that is not handed back to the system, in huge pages.
FAST_MALLOC = {
    "GLIBC_TUNABLES": ":".join(
        f"glibc.malloc.{setting}"
        for setting in ("mmap_max=0", f"trim_threshold={2**40}", "hugetlb=1")
    )
}
ROW = "{:<8} {:<7} {:>12} {:>12} {:>6}"


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dither", default="build/dither", help="the command that starts Dither")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--dither-device", choices=["cpu", "cuda"], help="if not --device")
    parser.add_argument(
        "--models",
        nargs="+",
        choices=MODELS,
        help="by default dit-l and proxy on a GPU, and small and proxy-4 on the CPU",
    )
    parser.add_argument("--work", nargs="+", choices=WORK, default=list(WORK))
    parser.add_argument("--flags", default="", help="for both programs, such as '--layers 2'")
    parser.add_argument("--out", type=Path, help="a JSON file, rewritten after each row")


def measure(command: list[str], environment: dict[str, str]) -> dict[str, Any]:
    print(shlex.join(command), file=sys.stderr)
    done = subprocess.run(
        command, env=os.environ | environment, stdout=subprocess.PIPE, text=True, check=False
    )
    if done.returncode != 0:
        return {"error": f"exit status {done.returncode}"}
    return dict(json.loads(done.stdout.splitlines()[-1]))


def compare_one(flags: argparse.Namespace, model: str, work: str) -> dict[str, Any]:
    command, figure = WORK[work]
    words = shlex.split(f"{command} {MODELS[model]} {flags.flags}")
    dither = [*shlex.split(flags.dither), *words, "--device", flags.dither_device or flags.device]
    baseline = [sys.executable, str(Path(__file__).parent), *words, "--device", flags.device]
    ours = measure([*dither, "--json"], {})
    theirs = measure(baseline, FAST_MALLOC)
    row: dict[str, Any] = {"model": model, "work": work}
    for program, figures in {"dither": ours, "pytorch": theirs}.items():
        row[f"{program}_ms"] = figures.get(figure)
        for key in ("least_ms", "most_ms", "micro_batch"):
            row[f"{program}_{key}"] = figures.get(key)
    row["ratio"] = theirs[figure] / ours[figure] if figure in ours and figure in theirs else None
    return row | {key: theirs.get(key) for key in ("graph", "newton_schulz", "pytorch", "device")}


def compare(flags: argparse.Namespace) -> bool:
    """Returns whether everything could be timed."""
    if flags.device == "auto":
        flags.device = "cuda" if torch.cuda.is_available() else "cpu"
    models = flags.models or (
        ["dit-l", "proxy"] if flags.device == "cuda" else ["small", "proxy-4"]
    )
    rows = []
    for model in models:
        for work in flags.work:
            rows.append(compare_one(flags, model, work))
            if flags.out:
                draft = flags.out.with_suffix(".partial")
                draft.write_text(json.dumps({"ratios": rows}) + "\n")
                draft.replace(flags.out)
    print(ROW.format("model", "work", "Dither, ms", "PyTorch, ms", "ratio"))
    for row in rows:
        figures = (row[key] for key in ("dither_ms", "pytorch_ms", "ratio"))
        cells = ("failed" if figure is None else f"{figure:.2f}" for figure in figures)
        print(ROW.format(row["model"], row["work"], *cells))
    return all(row["ratio"] for row in rows)
