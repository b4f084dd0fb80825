"""Muon, with Newton-Schulz batched across layers."""

import math
import sys
from collections.abc import Callable, Sequence
from functools import partial

import torch
from machine import Machine
from model import CORE, QKV, Dit
from torch import Tensor

Orthogonaliser = Callable[[Tensor], Tensor]
Quintic = tuple[float, float, float]

BETA = 0.95
# Polar Express (arXiv 2505.16932), evaluated at x / 1.05.
STEPS = [
    (a / 1.05, b / 1.05**3, c / 1.05**5)
    for a, b, c in [
        (8.28721201814563, -23.595886519098837, 17.300387312530933),
        (4.107059111542203, -2.9478499167379106, 0.5448431082926601),
        (3.9486908534822946, -2.908902115962949, 0.5518191394370137),
        (3.3184196573706015, -2.488488024314874, 0.51004894012372),
        (2.300652019954817, -1.6689039845747493, 0.4188073119525673),
    ]
]
RESTART_AFTER = 2


def gram_form(x: Tensor, steps: Sequence[Quintic]) -> Tensor:
    """A tall X swaps sides in the products, so that nothing is transposed in memory."""
    tall = x.shape[1] > x.shape[2]
    r = x.mT @ x if tall else x @ x.mT
    gathered = torch.eye(r.shape[1], dtype=x.dtype, device=x.device)
    for number, (a, b, c) in enumerate(steps, 1):
        z = r.baddbmm(r, r, beta=b, alpha=c)
        gathered = z + a * gathered if number == 1 else gathered.baddbmm(gathered, z, beta=a)
        if number < len(steps):
            half = r.baddbmm(r, z, beta=a)
            r = half.baddbmm(z, half, beta=a)
    return x @ gathered if tall else gathered @ x


def newton_schulz(u: Tensor, dtype: torch.dtype) -> Tensor:
    x = (u / (torch.linalg.matrix_norm(u, keepdim=True) + 1e-7)).to(dtype)
    if x.shape[1] != x.shape[2]:
        return gram_form(gram_form(x, STEPS[:RESTART_AFTER]), STEPS[RESTART_AFTER:])
    for a, b, c in STEPS:
        r = x @ x.mT
        x = x.baddbmm(r.baddbmm(r, r, beta=b, alpha=c), x, beta=a)
    return x


def packaged_newton_schulz(machine: Machine) -> Orthogonaliser:
    """Dao AI Lab's, whose symmetric kernels need Hopper or later."""
    from gram_newton_schulz import GramNewtonSchulz

    kernels = machine.cuda and torch.cuda.get_device_capability() >= (9, 0)
    package = GramNewtonSchulz(ns_use_kernels=kernels, compile_kwargs=None)
    return lambda u: package(u)


def update(
    stack: Tensor, momentum: Tensor, gradients: list[Tensor], rate: float, polar: Orthogonaliser
) -> None:
    gradient = torch.stack(gradients).view_as(momentum)
    momentum.mul_(BETA).add_(gradient)
    stack.sub_(rate * polar(gradient + BETA * momentum).float().reshape(stack.shape))


class Muon:
    def __init__(self, model: Dit, machine: Machine) -> None:
        self.model = model
        self.machine = machine
        self.momenta = {}
        for name in CORE:
            layers, rows, cols = model.stacks[name].shape
            parts = 3 if name == QKV else 1
            self.momenta[name] = model.stacks[name].new_zeros(layers * parts, rows // parts, cols)
        self.polar: Orthogonaliser = partial(newton_schulz, dtype=machine.newton_schulz_dtype)
        self.source = "PyTorch"
        self.update = machine.compiled(update)

    def rate(self, rows: int, cols: int) -> float:
        s = self.model.settings
        if s.muon_scale == "spectral":
            return s.muon_rate * math.sqrt(rows / cols)
        return s.muon_rate * 0.2 * math.sqrt(max(rows, cols))

    def step(self) -> None:
        for name, momentum in self.momenta.items():
            gradients = [w.grad for w in self.model.layers_of(name) if w.grad is not None]
            rate = self.rate(*momentum.shape[1:])
            with torch.no_grad():
                self.update(self.model.stacks[name], momentum, gradients, rate, self.polar)

    def try_package(self) -> None:
        """Keeps the gram-newton-schulz package if it is faster. This takes steps."""
        ours, our_time = self.polar, self.machine.median(self.step)
        try:
            self.polar = packaged_newton_schulz(self.machine)
            if self.machine.median(self.step) < our_time:
                self.source = "gram-newton-schulz"
                return
        except (ImportError, RuntimeError) as error:
            print(f"without the gram-newton-schulz package: {error}", file=sys.stderr)
        self.polar = ours
