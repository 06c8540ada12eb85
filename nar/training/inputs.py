"""A model's inputs for a list of pictures, ready to be cut into batches."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from nar.data.examples import Example
from nar.training.team import Team

POOLED_DROPOUT = 0.1
BLEND = (0.15, 0.5)  # The partner's share.
POOL, NEAREST = 2000, 0.005  # A partner is among this share of a random pool of this size.


@dataclass(frozen=True)
class Inputs:
    examples: list[Example]
    table: np.ndarray  # Backbone features or pixels, memory-mapped...
    rows: np.ndarray  # ...and each example's row in it.
    team: Team

    def __len__(self) -> int:
        return len(self.examples)

    def whole(self, pictures: np.ndarray) -> Tensor:
        return self.team.tensor(self.table[self.rows[pictures]])

    def chunks(self, size: int = 100) -> Iterator[np.ndarray]:
        return (np.arange(start, min(start + size, len(self))) for start in range(0, len(self), size))

    def sample(self, count: int = 500) -> Tensor:
        return self.whole(np.linspace(0, len(self) - 1, min(count, len(self))).astype(int))

    def similar(self, pictures: np.ndarray, among: np.ndarray, random: np.random.Generator, mean: Tensor) -> np.ndarray:
        """For each picture, one of those nearest to it in a random pool, by the pooled vector."""
        pool = random.choice(among, min(POOL, len(among)))
        own, others = self._pooled(pictures) - mean, self._pooled(pool) - mean
        nearest = (own @ F.normalize(others).T).topk(math.ceil(NEAREST * len(pool))).indices.cpu().numpy()
        return pool[nearest[np.arange(len(pictures)), random.integers(nearest.shape[1], size=len(pictures))]]

    def thinned(
        self,
        pictures: np.ndarray,
        seen: int,
        random: np.random.Generator,
        share: slice,
        mean: Tensor,
        queries: np.ndarray | None = None,
        partners: np.ndarray | None = None,
    ) -> Tensor:
        """Features for training: the pooled vector, `seen` random tokens, then the tokens at `queries`.

        Fewer tokens are cheaper, and they regularise. So does setting a few pooled values to their `mean`.
        With `partners`, each picture is blended with another, which gives up to half of the tokens and of the
        pooled vector. That makes a picture that nobody has seen, at no cost in backbone time.
        """
        count, width = self.table.shape[1] - 1, self.table.shape[2]
        columns = [
            np.zeros((len(pictures), 1), int),
            1 + random.random((len(pictures), count)).argsort(1)[:, : seen or count],
        ]
        if queries is not None:
            columns.append(np.tile(1 + queries, (len(pictures), 1)))
        kept = self.team.tensor((random.random((len(pictures), width)) > POOLED_DROPOUT)[share])
        chosen, rows = np.hstack(columns), self.rows[pictures, None]
        if partners is not None:
            weights = random.uniform(*BLEND, (len(pictures), 1))
            swapped = (random.random(chosen.shape) < weights) & (chosen > 0)
            rows = np.where(swapped, self.rows[partners, None], rows)
        features = self.team.tensor(self.table[rows[share], chosen[share]])
        if partners is not None:
            own, other = features[:, 0] - mean, self._pooled(partners[share]) - mean
            blend = own.lerp(other, self.team.tensor(weights[share]))
            # An average lies nearer the mean than real pictures do, so it is moved back out.
            features[:, 0] = mean + F.normalize(blend) * own.norm(dim=1, keepdim=True)
        features[:, 0] = torch.where(kept, mean + (features[:, 0] - mean) / (1 - POOLED_DROPOUT), mean)
        return features

    def _pooled(self, pictures: np.ndarray) -> Tensor:
        return self.team.tensor(self.table[self.rows[pictures], 0])
