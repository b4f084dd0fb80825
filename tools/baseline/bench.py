"""`dither bench step` and `dither bench sample` in PyTorch."""

import statistics
import sys
from collections.abc import Callable

import torch
from flow import Batch, Sampler, Trainer
from machine import Machine, Work
from model import Dit
from settings import Settings

Figures = dict[str, object]


def fastest(
    machine: Machine, work: Work, as_graph: Callable[[], Work], repeats: int, name: str
) -> Figures:
    """Times `work` as it is and, on a GPU, as a graph."""
    times, graph = machine.milliseconds(work, repeats), False
    if machine.cuda:
        try:
            replayed = machine.milliseconds(as_graph(), repeats)
            if statistics.median(replayed) < statistics.median(times):
                times, graph = replayed, True
        except RuntimeError as error:  # above all, a graph needs more memory
            print(f"without a CUDA graph: {error}", file=sys.stderr)
    return {
        "device": machine.name(),
        "pytorch": torch.__version__,
        "graph": graph,
        name: statistics.median(times),
        "least_ms": min(times),
        "most_ms": max(times),
    }


def fit_memory(trainer: Trainer, step: Work) -> None:
    while True:
        try:
            step()
            step()  # which has the optimizer's state beside its activations
            return
        except torch.OutOfMemoryError:
            if trainer.micro_batch == 1:
                raise
            trainer.micro_batch = (trainer.micro_batch + 1) // 2


def bench_step(s: Settings, repeats: int) -> Figures:
    machine = Machine(s)
    trainer = Trainer(Dit(s, machine), machine)
    device, count = machine.device, s.batch_size
    pixels = (count, 3, s.image_size, s.image_size)
    images = torch.randint(256, pixels, dtype=torch.uint8, device=device)
    labels = torch.randint(s.classes, (count,), device=device)
    loss = torch.zeros((), device=device)

    def step() -> None:
        t = torch.sigmoid(0.8 * torch.randn(count, device=device) - 0.8)
        flips = torch.rand(count, device=device) < 0.5
        noise = torch.randn(count, s.side**2, 3 * s.patch_size**2, device=device)
        loss.copy_(trainer.gradients(Batch(images, labels, t, flips, noise))[0])
        trainer.update()

    fit_memory(trainer, step)
    if trainer.muon:
        trainer.muon.try_package()
    if not loss.isfinite():
        raise SystemExit(f"the loss is {loss.item()}, so the times would mean nothing")
    return fastest(machine, step, lambda: machine.captured(step), repeats, "step_ms") | {
        "micro_batch": trainer.micro_batch,
        "newton_schulz": trainer.muon.source if trainer.muon else None,
    }


def bench_sample(s: Settings, repeats: int) -> Figures:
    machine = Machine(s)
    model = Dit(s, machine)
    model.weights["final_layer.linear"].data.normal_(std=s.width**-0.5)  # zeros multiply faster
    sampler = Sampler(model, machine)
    noise = torch.randn(s.batch_size, 3, s.image_size, s.image_size)
    labels = torch.randint(s.classes, (s.batch_size,))

    def sample() -> None:
        sampler(noise, labels)

    def as_graph() -> Work:
        sampler.advance = machine.captured(sampler.euler_step)
        return sample

    return fastest(machine, sample, as_graph, repeats, "batch_ms")
