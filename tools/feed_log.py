#!/usr/bin/env python3
"""Feeds a run's log and sample grids to Weights & Biases or to TensorBoard."""

import argparse
import contextlib
import json
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

POLL_SECONDS = 2


class WeightsAndBiases:
    def __init__(self, project: str, run: Path, config: dict[str, Any]) -> None:
        import wandb

        self.image = wandb.Image
        self.run = wandb.init(project=project, name=run.name, group=run.parent.name, config=config)
        # Its own counter cannot go back, and an evaluation may come long after its step.
        self.run.define_metric("*", step_metric="step")

    def figures(self, step: int, figures: dict[str, float]) -> None:
        self.run.log({"step": step, **figures})

    def picture(self, step: int, path: Path) -> None:
        self.run.log({"step": step, "samples": self.image(str(path))})

    def close(self) -> None:
        self.run.finish()


class TensorBoard:
    def __init__(self, folder: Path) -> None:
        from tensorboardX import SummaryWriter

        # The purge hides what an earlier call has fed.
        self.writer = SummaryWriter(str(folder), purge_step=0, flush_secs=POLL_SECONDS)

    def figures(self, step: int, figures: dict[str, float]) -> None:
        for name, value in figures.items():
            self.writer.add_scalar(name, value, step)

    def picture(self, step: int, path: Path) -> None:
        import numpy
        from PIL import Image

        self.writer.add_image("samples", numpy.asarray(Image.open(path)), step, dataformats="HWC")

    def close(self) -> None:
        self.writer.close()


class Log:
    """An evaluation adds to the last line of metrics.jsonl, and a continued run cuts lines off."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.offset = 0
        self.last_line = b""
        self.newest: dict[str, int] = {}  # the step of each figure
        self.fed_before_change: dict[str, int] = {}

    def new_lines(self) -> Iterator[tuple[int, dict[str, float]]]:
        with self.path.open("rb") as file:
            file.seek(self.offset - len(self.last_line))
            if file.read(len(self.last_line)) != self.last_line:
                self.offset, self.last_line = file.seek(0), b""
                self.fed_before_change = dict(self.newest)
            for line in file:
                if not line.endswith(b"\n") or b"\0" in line:  # not yet written, or never
                    return
                self.offset, self.last_line = self.offset + len(line), line
                if not line.strip():
                    continue
                step, figures = parse(line)
                fed = self.fed_before_change
                new = {name: value for name, value in figures.items() if step > fed.get(name, -1)}
                self.newest.update(dict.fromkeys(new, step))
                if new:
                    yield step, new


def parse(line: bytes) -> tuple[int, dict[str, float]]:
    try:
        entries = json.loads(line)
        step = int(entries.pop("step"))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"this line of the log is no step: {line[:100]!r}") from error
    return step, {
        name: float("nan" if value is None else value)
        for name, value in entries.items()
        if isinstance(value, int | float | None)
    }


def feed(run: Path, sink: WeightsAndBiases | TensorBoard, follow: bool) -> None:
    log = Log(run / "metrics.jsonl")
    shown: set[Path] = set()
    while True:
        for step, figures in log.new_lines():
            sink.figures(step, figures)
        for path in sorted(set(run.glob("samples/step-" + "[0-9]" * 8 + ".png")) - shown):
            sink.picture(int(path.stem.removeprefix("step-")), path)
            shown.add(path)
        if not follow:
            return
        time.sleep(POLL_SECONDS)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="Example: tools/feed_log.py runs/dit-l --wandb my-project --follow",
    )
    parser.add_argument("run", type=Path, help="a run folder")
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--wandb", metavar="PROJECT", help="as a new run of this project")
    target.add_argument("--tensorboard", metavar="FOLDER", type=Path, help="below this folder")
    parser.add_argument("--follow", action="store_true", help="go on feeding until interrupted")
    arguments = parser.parse_args()
    run = arguments.run.resolve()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if not (run / "metrics.jsonl").is_file():
            raise ValueError("it has no metrics.jsonl")
        sink = (
            TensorBoard(arguments.tensorboard / run.parent.name / run.name)
            if arguments.tensorboard
            else WeightsAndBiases(
                arguments.wandb, run, json.loads((run / "config.json").read_bytes())
            )
        )
        with contextlib.closing(sink):
            feed(run, sink, arguments.follow)
    except KeyboardInterrupt:
        sys.exit(0 if arguments.follow else 130)
    except (OSError, ValueError, ImportError) as error:
        sys.exit(f"cannot feed {arguments.run}: {error}")


if __name__ == "__main__":
    main()
