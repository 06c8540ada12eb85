"""A model's inputs for a list of pictures, ready to be cut into batches."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nar.data.examples import Example
from nar.training.team import Team

POOLED_DROPOUT = 0.1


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

    def thinned(
        self,
        pictures: np.ndarray,
        seen: int,
        random: np.random.Generator,
        share: slice,
        mean: Tensor,
        queries: np.ndarray | None = None,
    ) -> Tensor:
        """Features for training: the pooled vector, `seen` random tokens, then the tokens at `queries`.

        Fewer tokens are cheaper, and they regularise. So does setting a few pooled values to their `mean`.
        """
        count, width = self.table.shape[1] - 1, self.table.shape[2]
        columns = [
            np.zeros((len(pictures), 1), int),
            1 + random.random((len(pictures), count)).argsort(1)[:, : seen or count],
        ]
        if queries is not None:
            columns.append(np.tile(1 + queries, (len(pictures), 1)))
        kept = self.team.tensor((random.random((len(pictures), width)) > POOLED_DROPOUT)[share])
        features = self.team.tensor(self.table[self.rows[pictures[share], None], np.hstack(columns)[share]])
        features[:, 0] = torch.where(kept, mean + (features[:, 0] - mean) / (1 - POOLED_DROPOUT), mean)
        return features
