"""The DiT of docs/recipe.md, as three functions that are compiled one by one."""

import math

import torch
import torch.nn.functional as F
from machine import Machine
from settings import Settings
from torch import Tensor

QKV = "self_attention.qkv_proj"
CORE = (
    QKV,
    "self_attention.attn_out_proj",
    "feed_forward.ff_in_proj",
    "feed_forward.ff_out_proj",
)
BLOCK = ("adaLN_modulation.1", *CORE)
INPUT = (
    "patch_embed.0",
    "patch_embed.1",
    "timestep_embedder.input_proj",
    "timestep_embedder.out_proj",
    "class_embedder",
)
OUTPUT = ("final_layer.adaLN_modulation.1", "final_layer.linear")


def linear(x: Tensor, weight: Tensor) -> Tensor:
    return F.linear(x, weight.to(x.dtype))


def to_patches(images: Tensor, s: Settings) -> Tensor:
    grid = images.reshape(-1, 3, s.side, s.patch_size, s.side, s.patch_size)
    return grid.permute(0, 2, 4, 1, 3, 5).reshape(len(images), s.side**2, -1)


def to_images(patches: Tensor, s: Settings) -> Tensor:
    grid = patches.reshape(-1, s.side, s.side, 3, s.patch_size, s.patch_size)
    return grid.permute(0, 3, 1, 4, 2, 5).reshape(-1, 3, s.image_size, s.image_size)


def rope_angles(s: Settings) -> Tensor:
    """[tokens, heads, head_dim / 2]"""
    pair = torch.arange(s.head_dim // 2, dtype=torch.float64)
    head = torch.arange(s.heads, dtype=torch.float64)[:, None]
    direction = math.pi * (math.sqrt(5) - 1) * (pair + head / s.heads)
    line = torch.linspace(-1, 1, s.side, dtype=torch.float64)
    y, x = (axis.reshape(-1, 1, 1) for axis in torch.meshgrid(line, line, indexing="ij"))
    return 0.1 * 160 ** (pair / pair[-1]) * (y * direction.cos() + x * direction.sin())


def qkv_rows(s: Settings) -> Tensor:
    """Which of a file's rows each row of our qkv weight is.

    The recipe turns neighbours. Here a head holds its even values first and its odd ones last,
    which attention cannot notice, and which lets the compiler vectorise RoPE.
    """
    q, k, v = torch.arange(3 * s.width).view(3, s.heads, -1, 2)
    return torch.cat([q.mT.flatten(), k.mT.flatten(), v.flatten()])


class Dit:
    def __init__(self, s: Settings, machine: Machine) -> None:
        self.settings = s
        self.dtype = machine.dtype
        d, ff, patch = s.width, s.ff_width, 3 * s.patch_size**2

        def normal(*shape: int) -> Tensor:
            return torch.randn(shape, device=machine.device) / math.sqrt(shape[-1])

        # One weight of all layers lies in one tensor, so that Muon can update it in one batch.
        shapes = [(6 * d, d), (3 * d, d), (d, d), (2 * ff, d), (d, ff)]
        self.stacks = {n: normal(s.layers, *shape) for n, shape in zip(BLOCK, shapes, strict=True)}
        shapes = [(128, patch), (d, 128), (d, 256), (d, d), (s.classes, d), (2 * d, d), (patch, d)]
        self.weights = {n: normal(*shape) for n, shape in zip(INPUT + OUTPUT, shapes, strict=True)}
        self.weights["class_embedder"] *= math.sqrt(d)
        self.weights["final_layer.linear"].zero_()
        for name, stack in self.stacks.items():
            self.weights |= {f"blocks.{i}.{name}": stack[i].detach() for i in range(s.layers)}
        self.weights = {name: torch.nn.Parameter(w) for name, w in self.weights.items()}

        angles = rope_angles(s).to(machine.device)
        self.cos, self.sin = angles.cos().float(), angles.sin().float()
        self.frequencies = 1e4 ** (-torch.arange(128, device=machine.device) / 128)
        self.embed = machine.compiled(self._embed)
        self.block = machine.compiled(self._block)
        self.project = machine.compiled(self._project)

    def layers_of(self, name: str) -> list[Tensor]:
        return [self.weights[f"blocks.{i}.{name}"] for i in range(self.settings.layers)]

    def __call__(
        self, weights: dict[str, Tensor], patches: Tensor, t: Tensor, labels: Tensor
    ) -> Tensor:
        x, condition = self.embed(patches, t, labels, *(weights[name] for name in INPUT))
        for i in range(self.settings.layers):
            x = self.block(x, condition, *(weights[f"blocks.{i}.{name}"] for name in BLOCK))
        return self.project(x, condition, *(weights[name] for name in OUTPUT))

    def _embed(
        self, patches: Tensor, t: Tensor, labels: Tensor, *weights: Tensor
    ) -> tuple[Tensor, Tensor]:
        patch_in, patch_out, time_in, time_out, table = weights
        angles = 1000 * t[:, None] * self.frequencies
        features = torch.cat([angles.cos(), angles.sin()], -1).to(self.dtype)
        time = linear(F.silu(linear(features, time_in)), time_out)
        condition = F.silu(time.float() + F.embedding(labels, table))[:, None]
        return linear(linear(patches.to(self.dtype), patch_in), patch_out), condition

    def _ada_norm(self, x: Tensor, shift: Tensor, scale: Tensor, epsilon: float = 1e-5) -> Tensor:
        norm = F.layer_norm if self.settings.norm == "layer" else F.rms_norm
        normal = norm(x.float(), x.shape[-1:], eps=epsilon)
        return (normal * (1 + scale.float()) + shift).to(x.dtype)

    def _norm_and_turn(self, u: Tensor) -> Tensor:
        even, odd = F.rms_norm(u.float(), u.shape[-1:], eps=2**-23).chunk(2, -1)
        turned = [even * self.cos - odd * self.sin, even * self.sin + odd * self.cos]
        return torch.cat(turned, -1).to(u.dtype)

    def _attend(self, qkv: Tensor) -> Tensor:
        q, k, v = qkv.unflatten(-1, (3, self.settings.heads, -1)).unbind(2)
        q, k, v = (u.transpose(1, 2) for u in (self._norm_and_turn(q), self._norm_and_turn(k), v))
        return F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)

    def _block(self, x: Tensor, condition: Tensor, *weights: Tensor) -> Tensor:
        modulation, qkv, attention_out, ff_in, ff_out = weights
        modulations = linear(condition.to(x.dtype), modulation)
        shift1, scale1, gate1, shift2, scale2, gate2 = modulations.chunk(6, -1)
        attended = self._attend(linear(self._ada_norm(x, shift1, scale1), qkv))
        x = x + gate1 * linear(attended, attention_out)
        value, gate = linear(self._ada_norm(x, shift2, scale2), ff_in).chunk(2, -1)
        return x + gate2 * linear(value * F.silu(gate), ff_out)

    def _project(self, x: Tensor, condition: Tensor, modulation: Tensor, final: Tensor) -> Tensor:
        shift, scale = linear(condition.to(x.dtype), modulation).chunk(2, -1)
        return linear(self._ada_norm(x, shift, scale, 1e-6), final * (256 / self.settings.width))
