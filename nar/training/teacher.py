"""Stage 1: the autoregressive model learns each next word of the training captions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from nar.config import Config, Search
from nar.decoding.autoregressive import Beam, search_words
from nar.decoding.vocabulary import BLANK, END, UNKNOWN
from nar.models.captioners import Autoregressive
from nar.runtime import programs
from nar.runtime.eager import EagerGraph
from nar.training.corpus import Corpus, Ids, padded
from nar.training.inputs import Inputs
from nar.training.loop import Objective, split_evenly
from nar.training.recipe import Recipe


def search_all(
    model: Autoregressive, config: Config, inputs: Inputs, search: Search, chunks: list[np.ndarray] | None = None
) -> Iterator[Beam]:
    """The served search, run on a model in training."""
    read, step = (EagerGraph(build(config, model), str(inputs.team.device)) for build in (programs.read, programs.step))
    for pictures in inputs.chunks() if chunks is None else chunks:
        with inputs.team.autocast():
            beams = search_words(read, step, inputs.whole(pictures), config, search)[0]
        yield from beams


@dataclass
class TeacherStage(Objective):
    model: Autoregressive
    config: Config
    recipe: Recipe
    train: Corpus
    validation: Corpus
    score_name = "cider"

    def validate(self) -> dict[str, float]:
        beams = search_all(self.model, self.config, self.validation.inputs, Search(beam=1))
        return self.validation.score([beam.result()[0] for beam in beams])


@dataclass
class NextWord(TeacherStage):
    def __post_init__(self) -> None:
        self.pairs = self.train.pairs(self.config.max_words)
        self.items = len(self.pairs)

    def batches(self, size: int, random: np.random.Generator, progress: float) -> list[np.ndarray]:
        """Captions of about one length go together, so that little is spent on padding."""
        lengths = np.array([len(caption) for _, caption in self.pairs])
        batches = split_evenly(np.argsort(lengths + random.uniform(0, 2.5, self.items)), size)
        return [batches[i] for i in random.permutation(len(batches))]

    def loss(self, batch: np.ndarray, random: np.random.Generator, share: slice) -> Tensor:
        pictures, captions = zip(*(self.pairs[i] for i in batch), strict=True)
        features = self.train.inputs.thinned(
            np.array(pictures), self.recipe.seen_tokens, random, share, self.model.adapter.mean[0]
        )
        words, targets = self._shifted(captions)
        words[:, 1:][random.random(words[:, 1:].shape) < self.recipe.word_dropout] = UNKNOWN
        # Dividing by a constant weighs each word alike, whatever the length of its batch's captions.
        return self._summed_loss(features, words[share], targets[share], self.recipe.teacher.label_smoothing) / (
            12 * len(batch)
        )

    def validate(self) -> dict[str, float]:
        total, count = 0.0, 0
        for pictures in self.validation.inputs.chunks():
            words, targets = self._shifted([self.validation.captions[i][0][: self.config.max_words] for i in pictures])
            total += self._summed_loss(self.validation.inputs.whole(pictures), words, targets, 0.0).item()
            count += int((targets != BLANK).sum())
        return {"validation_loss": total / count, **super().validate()}

    def _shifted(self, captions: Sequence[Ids]) -> tuple[np.ndarray, np.ndarray]:
        return padded([(BLANK, *caption) for caption in captions]), padded([(*caption, END) for caption in captions])

    def _summed_loss(self, features: Tensor, words: np.ndarray, targets: np.ndarray, smoothing: float) -> Tensor:
        tensor = self.train.inputs.team.tensor
        states = self.model(features, tensor(words))[tensor(targets != BLANK)]
        wanted = tensor(targets[targets != BLANK])
        surprise = -self.model.logits(states).log_softmax(-1).gather(1, wanted[:, None]).float().sum()
        # Label smoothing mixes in the mean surprise of all words. That differs from the right word's by a gap in
        # logits, which is linear in the states and so needs no second pass over the vocabulary.
        right = self.model.words(wanted) - self.model.words.weight.mean(0)
        gap = (states * right).sum() + (self.model.word_bias[wanted] - self.model.word_bias.mean()).sum()
        return surprise + smoothing * gap
