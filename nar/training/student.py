"""Stage 4: the one-pass model learns with CTC, from the teacher's captions or, with no teacher, from people's."""

from dataclasses import dataclass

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
from nar.training.distil import Distiller, Targets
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


@dataclass
class StudentStage(Objective):
    model: OnePass
    config: Config
    recipe: Recipe
    train: Corpus
    validation: Corpus
    ngram: NgramModel
    score_name = "cider"

    def logits(self, features: Tensor, frames: int) -> Tensor:
        """For features from `Inputs.thinned`, whose last `frames` tokens are the queries."""
        memory = self.model.adapter(features)
        return self.model.decode(memory[:, -frames:], memory[:, :-frames])

    def validate(self) -> dict[str, float]:
        frames = all_frames(self.model, self.config, self.validation.inputs)
        return self.validation.score(captions_of(frames, self.ngram, self.config.search))


class Align(StudentStage):
    """The two ways to learn with CTC share their validation."""

    @property
    def usual(self) -> np.ndarray:
        return query_positions(self.config.tokens, self.config.ds_rate)

    def validation_target(self, picture: int) -> Ids:
        raise NotImplementedError

    def validate(self) -> dict[str, float]:
        inputs, total = self.validation.inputs, 0.0
        for pictures in inputs.chunks(50):
            logits = self.model(inputs.whole(pictures), inputs.team.tensor(self.usual))
            total += ctc_loss(logits, [self.validation_target(i) for i in pictures]).sum().item()
        return {"validation_loss": total / len(inputs), **super().validate()}


@dataclass
class FromTeacher(Align):
    distiller: Distiller
    targets: Targets
    validation_targets: Targets

    def __post_init__(self) -> None:
        self.items = len(self.train.inputs)

    def batches(self, size: int, random: np.random.Generator) -> list[np.ndarray]:
        return split_evenly(random.permutation(self.train.weighted)[: self.items], size)

    def loss(self, batch: np.ndarray, random: np.random.Generator, share: slice) -> Tensor:
        """The student soon knows one caption a picture by heart, so most batches are new blends of two pictures."""
        positions = draw_positions(self.config, random, self.recipe.vary_rate)
        inputs, frames, mean = self.train.inputs, len(positions), self.model.adapter.mean[0]
        blended = random.random() < self.recipe.blend_share
        partners = inputs.similar(batch, self.train.weighted, random, mean) if blended else None
        features = inputs.thinned(batch, self.recipe.seen_tokens, random, share, mean, positions, partners)
        targets = self.distiller.targets(features, beam=2) if blended else Targets(self.targets.table[batch[share]])
        wanted = [targets.fitting(i, frames) for i in range(len(features))]
        return ctc_loss(self.logits(features, frames), wanted).sum() / len(batch)

    def validation_target(self, picture: int) -> Ids:
        return self.validation_targets.fitting(picture, len(self.usual))


@dataclass
class FromPeople(Align):
    def __post_init__(self) -> None:
        self.pairs = [p for p in self.train.pairs(self.config.max_words) if frames_needed(p[1]) < len(self.usual)]
        self.items = len(self.pairs)
        if not self.items:
            raise DataError(f"no caption fits in {len(self.usual)} frames: raise ds_rate")

    def loss(self, batch: np.ndarray, random: np.random.Generator, share: slice) -> Tensor:
        # People's captions have no shorter versions, so they never get fewer frames than usual.
        positions = max(draw_positions(self.config, random, self.recipe.vary_rate), self.usual, key=len)
        pictures = np.array([self.pairs[i][0] for i in batch])
        features = self.train.inputs.thinned(
            pictures, self.recipe.seen_tokens, random, share, self.model.adapter.mean[0], positions
        )
        wanted = [(*self.pairs[i][1], END) for i in batch[share]]
        return ctc_loss(self.logits(features, len(positions)), wanted).sum() / len(batch)

    def validation_target(self, picture: int) -> Ids:
        target = (*self.validation.captions[picture][0], END)
        while frames_needed(target) > len(self.usual):
            target = target[:-1]
        return target
