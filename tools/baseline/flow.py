"""The training step and the sampler."""

from typing import NamedTuple

import torch
from machine import Machine, Work
from model import CORE, Dit, to_images, to_patches
from muon import Muon
from torch import Tensor

EMA_DECAY = 0.9999


class Batch(NamedTuple):
    images: Tensor  # bytes
    labels: Tensor
    t: Tensor
    flips: Tensor
    noise: Tensor  # as patches


def squared_error(prediction: Tensor, clean: Tensor, t: Tensor, share: float) -> Tensor:
    errors = (prediction.float() - clean) / (1 - t).clamp(min=0.05)[:, None, None]
    return errors.square().mean() * share


class Trainer:
    def __init__(self, model: Dit, machine: Machine) -> None:
        s = model.settings
        self.model = model
        self.micro_batch = s.batch_size
        self.muon = Muon(model, machine) if s.muon else None
        groups: dict[float, list[Tensor]] = {}
        for name, weight in model.weights.items():
            hidden = name.startswith("blocks.") or name.endswith(("modulation.1", "out_proj"))
            if not (s.muon and name.endswith(CORE)):
                groups.setdefault(256 / weight.shape[1] if hidden else 1, []).append(weight)
        self.adam = torch.optim.AdamW(
            [{"params": weights, "lr": s.lr * factor} for factor, weights in groups.items()],
            betas=(0.9, 0.95),
            eps=1e-10,
            weight_decay=0,
            fused=True,
            capturable=machine.cuda,
        )
        self.weights = list(model.weights.values())
        self.averages = [weight.detach().clone() for weight in self.weights]
        self.noised = machine.compiled(self._noised)
        self.squared_error = machine.compiled(squared_error)

    def _noised(self, batch: Batch) -> tuple[Tensor, Tensor]:
        images = torch.where(batch.flips[:, None, None, None], batch.images.flip(-1), batch.images)
        clean = to_patches(images, self.model.settings) / 127.5 - 1
        return batch.noise.lerp(clean, batch.t[:, None, None]).to(self.model.dtype), clean

    def gradients(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Returns the loss and the gradient's norm."""
        for weight in self.weights:
            weight.grad = None
        losses = []
        for first in range(0, len(batch.t), self.micro_batch):
            part = Batch(*(whole[first : first + self.micro_batch] for whole in batch))
            noised, clean = self.noised(part)
            prediction = self.model(self.model.weights, noised, part.t, part.labels)
            loss = self.squared_error(prediction, clean, part.t, len(part.t) / len(batch.t))
            torch.autograd.backward(loss)
            losses.append(loss.detach())
        gradients = [weight.grad for weight in self.weights if weight.grad is not None]
        return torch.stack(losses).sum(), torch.nn.utils.get_total_norm(gradients, foreach=True)

    def update(self) -> None:
        self.adam.step()
        if self.muon:
            self.muon.step()
        with torch.no_grad():
            torch._foreach_lerp_(self.averages, self.weights, 1 - EMA_DECAY)


class Sampler:
    def __init__(self, model: Dit, machine: Machine) -> None:
        s = model.settings
        self.model = model
        self.weights = {name: w.detach().to(model.dtype) for name, w in model.weights.items()}
        self.state = torch.zeros(s.batch_size, s.side**2, 3 * s.patch_size**2).to(machine.device)
        self.t = self.state.new_zeros(s.batch_size)
        self.fraction = self.state.new_zeros(())
        self.labels = self.t.long()
        self.advance: Work = self.euler_step

    def euler_step(self) -> None:
        prediction = self.model(self.weights, self.state, self.t, self.labels)
        self.state.lerp_(prediction.float(), self.fraction)

    def __call__(self, noise: Tensor, labels: Tensor) -> Tensor:
        """From noise on the host to images in [0, 1] on the host."""
        s = self.model.settings
        self.state.copy_(to_patches(noise.to(self.state.device), s))
        self.labels.copy_(labels)
        for i in range(s.sample_steps):
            self.t.fill_(i / s.sample_steps)
            self.fraction.fill_(1 / (s.sample_steps - i))
            self.advance()
        return ((to_images(self.state, s) + 1) / 2).clamp(0, 1).cpu()
