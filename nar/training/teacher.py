"""Stage 1: the autoregressive model learns each next word of the training captions."""

from collections.abc import Sequence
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
from nar.training.team import Team


class Searcher:
    """The served search, run on a model in training."""

    def __init__(self, model: Autoregressive, config: Config, team: Team) -> None:
        self.config, self.team = config, team
        self.read = EagerGraph(programs.read(config, model), str(team.device))
        self.step = EagerGraph(programs.step(config, model), str(team.device))

    def __call__(self, features: Tensor, search: Search) -> list[Beam]:
        with self.team.autocast():
            return search_words(self.read, self.step, features, self.config, search)[0]

    def captions(self, inputs: Inputs, search: Search) -> list[Ids]:
        return [beam.result()[0] for pictures in inputs.chunks() for beam in self(inputs.whole(pictures), search)]


@dataclass
class TeacherStage(Objective):
    model: Autoregressive
    config: Config
    recipe: Recipe
    train: Corpus
    validation: Corpus
    score_name = "cider"

    def validate(self) -> dict[str, float]:
        inputs = self.validation.inputs
        return self.validation.score(Searcher(self.model, self.config, inputs.team).captions(inputs, Search(beam=1)))


@dataclass
class NextWord(TeacherStage):
    def __post_init__(self) -> None:
        self.pairs = self.train.pairs(self.config.max_words)
        self.items = len(self.pairs)

    def batches(self, size: int, random: np.random.Generator) -> list[np.ndarray]:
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
