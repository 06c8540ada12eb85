"""Stage 4: the one-pass model learns with CTC, from the teacher's captions or, with no teacher, from people's."""

import numpy as np
from torch import Tensor

from nar.config import Config, Search
from nar.decoding.ctc import collapse, decode_frames, frames_needed
from nar.decoding.ngram import NgramModel
from nar.decoding.vocabulary import END
from nar.errors import DataError
from nar.models.captioners import OnePass
from nar.queries import query_positions
from nar.runtime import programs
from nar.runtime.eager import EagerGraph
from nar.training.corpus import Corpus, Ids
from nar.training.ctc_loss import ctc_loss
from nar.training.distil import Targets
from nar.training.inputs import Inputs
from nar.training.loop import Objective, split_evenly
from nar.training.rates import draw_positions
from nar.training.recipe import Recipe

Frames = tuple[list[list[int]], list[list[float]]]


def all_frames(model: OnePass, config: Config, inputs: Inputs) -> list[Frames]:
    """Each picture's likeliest tokens and their probabilities, at the default rate."""
    graph = EagerGraph(programs.one_pass(config, model), str(inputs.team.device))
    positions = query_positions(config.tokens, config.ds_rate)
    frames: list[Frames] = []
    for pictures in inputs.chunks(50):
        probabilities, tokens = graph({"features": inputs.whole(pictures), "positions": positions})
        frames += zip(tokens.tolist(), probabilities.tolist(), strict=True)
    return frames


def captions_of(frames: list[Frames], ngram: NgramModel, search: Search) -> list[list[int]]:
    return [collapse(decode_frames(*picture, ngram, search)) for picture in frames]


class Align(Objective):
    score_name = "cider"
    model: OnePass

    def __init__(
        self,
        model: OnePass,
        config: Config,
        recipe: Recipe,
        corpora: tuple[Corpus, Corpus],
        targets: tuple[Targets, Targets] | None,
        ngram: NgramModel,
    ) -> None:
        self.model, self.config, self.recipe, self.targets, self.ngram = model, config, recipe, targets, ngram
        self.train, self.validation = corpora
        self.usual = query_positions(config.tokens, config.ds_rate)
        self.pairs = (
            [] if targets else [p for p in self.train.pairs(config.max_words) if frames_needed(p[1]) < len(self.usual)]
        )
        self.items = len(self.train.inputs) if targets else len(self.pairs)
        if not self.items:
            raise DataError(f"no caption fits in {len(self.usual)} frames: raise ds_rate")

    def batches(self, size: int, random: np.random.Generator, progress: float) -> list[np.ndarray]:
        """Every picture once, until the last epochs, which draw pictures by their number of captions.

        That is the mix that the teacher learned. Without it the student drifts to the style of the largest data set.
        """
        if not self.targets or progress < 0.75:
            return super().batches(size, random, progress)
        pictures = np.repeat(np.arange(self.items), [len(captions) for captions in self.train.captions])
        return split_evenly(random.permutation(pictures)[: self.items], size)

    def loss(self, batch: np.ndarray, random: np.random.Generator, share: slice) -> Tensor:
        positions = draw_positions(self.config, random, self.recipe.vary_rate)
        if self.targets:
            pictures, targets = batch, [self.targets[0].fitting(i, len(positions)) for i in batch[share]]
        else:  # People's captions have no shorter versions, so they never get fewer frames than usual.
            positions = max(positions, self.usual, key=len)
            pictures = np.array([self.pairs[i][0] for i in batch])
            targets = [(*self.pairs[i][1], END) for i in batch[share]]
        features = self.train.inputs.thinned(
            pictures, self.recipe.seen_tokens, random, share, self.model.adapter.mean[0], positions
        )
        memory = self.model.adapter(features)
        logits = self.model.decode(memory[:, -len(positions) :], memory[:, : -len(positions)])
        return ctc_loss(logits, targets).sum() / len(batch)

    def validate(self) -> dict[str, float]:
        inputs, total = self.validation.inputs, 0.0
        for pictures in inputs.chunks(50):
            logits = self.model(inputs.whole(pictures), inputs.team.tensor(self.usual))
            total += ctc_loss(logits, [self._validation_target(i) for i in pictures]).sum().item()
        captions = captions_of(all_frames(self.model, self.config, inputs), self.ngram, self.config.search)
        return {"validation_loss": total / len(inputs), **self.validation.score(captions)}

    def _validation_target(self, picture: int) -> Ids:
        if self.targets:
            return self.targets[1].fitting(picture, len(self.usual))
        target = (*self.validation.captions[picture][0], END)
        while frames_needed(target) > len(self.usual):
            target = target[:-1]
        return target
