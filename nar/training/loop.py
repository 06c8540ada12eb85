"""The one training loop.

Every random choice comes from a generator seeded by the step, and is drawn for the whole batch before the
batch is shared out. So a resumed run repeats the one that was killed, and many processes repeat one.
"""

import math
import time
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from nar.errors import OptionError
from nar.training.optimisers import Optimiser
from nar.training.recipe import Schedule
from nar.training.run import Run

SAVE_EVERY = 30  # Seconds.
CHECKS = 10  # About this many validations a stage.


class Objective(ABC):
    """What a stage learns."""

    model: nn.Module
    items: int
    score_name: str  # The figure in `validate` that picks the best checkpoint.

    def batches(self, size: int, random: np.random.Generator) -> list[np.ndarray]:
        """One epoch."""
        return split_evenly(random.permutation(self.items), size)

    @abstractmethod
    def loss(self, batch: np.ndarray, random: np.random.Generator, share: slice) -> Tensor:
        """The part of the batch's mean loss that comes from `batch[share]`."""

    @abstractmethod
    def validate(self) -> dict[str, float]: ...


def split_evenly(items: np.ndarray, size: int) -> list[np.ndarray]:
    return np.array_split(items, math.ceil(len(items) / size))


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    best_score: float = -math.inf
    losses: list[float] = field(default_factory=list)  # Since the last validation.
    curve: list[dict[str, float]] = field(default_factory=list)


def fit(run: Run, stage: str, objective: Objective) -> None:
    """Train, or finish training, `objective.model`, and leave it at its best validation score."""
    schedule: Schedule = getattr(run.recipe, stage)
    if not schedule.epochs:
        return
    team, model, seed = run.team, objective.model.to(run.team.device), run.recipe.seed
    optimiser = Optimiser(model, schedule, team.bfloat16)
    per_epoch = math.ceil(objective.items / schedule.batch)
    if objective.items // per_epoch < team.size:
        raise OptionError(f"{stage}.batch, or the data, is too small to share among {team.size} processes")
    steps = max(math.ceil(schedule.epochs * per_epoch), schedule.min_steps)
    progress, best = Progress(), {}
    if saved := run.load(stage):
        progress, best = Progress(**saved[1]), _section(saved[0], "best")
        if progress.step < steps:
            model.load_state_dict(_section(saved[0], "model"))
            optimiser.restore(_section(saved[0], "optimiser"))
    team.wait()

    batches: list[np.ndarray] = []
    saved_at = time.monotonic()
    bar = tqdm(range(progress.step, steps), stage, steps, initial=progress.step, unit="step", disable=not team.leads)
    for step in bar:
        if step % per_epoch == 0 or not batches:
            batches = objective.batches(schedule.batch, np.random.default_rng([seed, 0, step // per_epoch]))
        torch.manual_seed((seed * 2**20 + team.rank) * 2**24 + step)
        model.train()
        loss = _backward(run, objective, batches[step % per_epoch], np.random.default_rng([seed, 1, step]))
        if not math.isfinite(loss):
            raise OptionError(f"the loss is no longer finite at step {step}: start again with a lower {stage}.rate")
        optimiser.step((step + 0.5) / steps)
        progress.step = step + 1
        progress.losses.append(loss)

        checked = progress.step * CHECKS // steps > step * CHECKS // steps
        if checked:
            model.eval()
            with torch.no_grad(), team.autocast():
                scores = objective.validate()
            if scores[objective.score_name] >= progress.best_score:
                progress.best_score = scores[objective.score_name]
                best = {name: tensor.clone() for name, tensor in model.state_dict().items()}
            scores = {"train_loss": float(np.mean(progress.losses)), **scores}
            minutes = (progress.seconds + time.monotonic() - saved_at) / 60
            point = {"epoch": progress.step / per_epoch, "minutes": minutes, **scores}
            progress.curve.append({name: round(value, 5) for name, value in point.items()})
            progress.losses = []
            bar.set_postfix(scores, refresh=False)
        if progress.step == steps or time.monotonic() - saved_at > SAVE_EVERY:
            progress.seconds += time.monotonic() - saved_at
            saved_at = time.monotonic()
            parts = {"best": best} | (
                {"model": model.state_dict(), "optimiser": optimiser.tensors()} if progress.step < steps else {}
            )
            run.save(stage, {f"{part}:{k}": v for part in parts for k, v in parts[part].items()}, asdict(progress))
            run.record_curve(stage, progress.curve)
    run.record_curve(stage, progress.curve)
    model.load_state_dict(best)
    model.eval()


def _backward(run: Run, objective: Objective, batch: np.ndarray, random: np.random.Generator) -> float:
    team = run.team
    with team.autocast():
        loss = objective.loss(batch, random, team.share)
    loss.backward()
    team.add_gradients(objective.model)
    return team.add(loss.detach().float()).item()


def _section(tensors: dict[str, Tensor], part: str) -> dict[str, Tensor]:
    return {key.removeprefix(f"{part}:"): value for key, value in tensors.items() if key.startswith(f"{part}:")}
