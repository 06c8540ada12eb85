"""Muon for the layers' matrices and AdamW for the rest, with a state that is plain tensors."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from nar.training.recipe import Schedule

WARM_UP = 0.05


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised (Jordan et al., 2024), and scaled to the size of an AdamW update.

    `torch.optim.Muon` always works in bfloat16, which is very slow where the processor lacks it, and takes
    no convolutions.
    """

    def __init__(self, parameters: list[nn.Parameter], weight_decay: float, bfloat16: bool) -> None:
        super().__init__(parameters, {"lr": 0.0, "weight_decay": weight_decay})
        self.dtype = torch.bfloat16 if bfloat16 else torch.float32

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        by_shape = defaultdict(list)
        for parameter in group["params"]:
            by_shape[parameter.shape].append(parameter)
        for parameters in by_shape.values():
            updates = orthogonalise(torch.stack([self._momentum(p).flatten(1).to(self.dtype) for p in parameters]))
            step = 0.2 * max(updates.shape[1:]) ** 0.5 * group["lr"]
            for parameter, update in zip(parameters, updates, strict=True):
                parameter.mul_(1 - group["lr"] * group["weight_decay"]).sub_(
                    update.reshape(parameter.shape), alpha=step
                )

    def _momentum(self, parameter: Any) -> Tensor:
        state = self.state[parameter]
        if not state:
            state["momentum"] = torch.zeros_like(parameter)
        return parameter.grad.lerp(state["momentum"].lerp_(parameter.grad, 0.05), 0.95)


def orthogonalise(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps push every singular value of (count, rows, columns) towards 1."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = (matrices.mT if tall else matrices).contiguous()
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.mT if tall else x


class Optimiser:
    def __init__(self, model: nn.Module, schedule: Schedule, bfloat16: bool) -> None:
        self.schedule, self.parameters = schedule, dict(model.named_parameters())
        self.parts: list[torch.optim.Optimizer] = []
        if schedule.optimiser == "sgd":
            self.parts.append(torch.optim.SGD(self.parameters.values(), schedule.rate))
            return
        inner: list[nn.Parameter] = []
        matrices: list[nn.Parameter] = []
        vectors: list[nn.Parameter] = []
        for name, parameter in self.parameters.items():
            for_muon = schedule.optimiser == "muon" and any(part in name for part in ("layers.", "stem.", "tokens."))
            (vectors if parameter.ndim < 2 else inner if for_muon else matrices).append(parameter)
        groups: Any = [{"params": matrices}, {"params": vectors, "weight_decay": 0.0}]
        self.parts.append(torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=schedule.weight_decay, fused=True))
        if inner:
            self.parts.append(Muon(inner, schedule.weight_decay, bfloat16))

    def step(self, progress: float) -> None:
        """`progress` runs from 0 to 1 over the stage."""
        factor = 1.0
        if self.schedule.optimiser != "sgd":
            factor = min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))
            nn.utils.clip_grad_norm_(self.parameters.values(), 1.0)
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = self.schedule.rate * factor
            part.step()
            part.zero_grad()

    def tensors(self) -> dict[str, Tensor]:
        return {
            f"{i}/{index}/{name}": value
            for i, part in enumerate(self.parts)
            for index, state in part.state_dict()["state"].items()
            for name, value in state.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        states = [part.state_dict() for part in self.parts]
        for key, value in tensors.items():
            i, index, name = key.split("/")
            # Fused AdamW needs its state laid out in memory as the parameter is.
            parameter = [p for group in self.parts[int(i)].param_groups for p in group["params"]][int(index)]
            restored = torch.empty_like(parameter).copy_(value) if value.shape == parameter.shape else value
            states[int(i)]["state"].setdefault(int(index), {})[name] = restored
        for part, state in zip(self.parts, states, strict=True):
            part.load_state_dict(state)
