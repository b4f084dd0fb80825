"""`dither replay` in PyTorch: the same case in, and the same names out."""

from dataclasses import replace

import torch
from flow import Batch, Sampler, Trainer
from machine import Machine
from model import QKV, Dit, qkv_rows, to_images, to_patches
from safetensors.torch import load_file, save_file
from settings import Settings
from torch import Tensor


def replay(settings: Settings, case_path: str, out_path: str, steps: int | None) -> None:
    machine = Machine(settings)
    case = load_file(case_path, device=str(machine.device))
    settings = replace(settings, batch_size=case["batch.t"].shape[1])
    model = Dit(settings, machine)
    order = qkv_rows(settings)
    for name, weight in model.weights.items():
        given = case[name + ".weight"]
        weight.data.copy_(given[order] if name.endswith(QKV) else given)

    def stored(name: str, tensor: Tensor | None) -> Tensor:
        assert tensor is not None, f"{name} has no gradient"
        return tensor[order.argsort()] if name.endswith(QKV) else tensor.clone()

    def batch_of(step: int) -> Batch:
        images, labels, t, noise = (
            case["batch." + part][step] for part in ("images", "labels", "t", "noise")
        )
        return Batch(images, labels, t, t < 0, to_patches(noise, settings))

    first = batch_of(0)
    result = {"sample": Sampler(model, machine)(case["batch.noise"][0], first.labels)}
    trainer = Trainer(model, machine)
    prediction = model(model.weights, trainer.noised(first)[0], first.t, first.labels)
    result["prediction"] = to_images(prediction, settings)
    figures = []
    for step in range(steps or len(case["batch.t"])):
        figures.append(torch.stack(trainer.gradients(batch_of(step))))
        if step == 0:
            result |= {f"grad.{n}.weight": stored(n, w.grad) for n, w in model.weights.items()}
        trainer.update()
    result["loss"], result["grad_norm"] = torch.stack(figures, 1)
    result |= {f"{name}.weight": stored(name, weight) for name, weight in model.weights.items()}
    save_file({n: t.detach().float().contiguous().clone() for n, t in result.items()}, out_path)
