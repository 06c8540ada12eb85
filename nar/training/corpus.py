"""Captions as word ids, and what the captioner's stages share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nar.decoding.vocabulary import Vocabulary, split_words
from nar.evaluation.fluency import is_faulty
from nar.evaluation.metrics import Cider
from nar.training.inputs import Inputs

Ids = tuple[int, ...]


@dataclass(frozen=True)
class Corpus:
    inputs: Inputs
    vocabulary: Vocabulary

    @cached_property
    def captions(self) -> list[list[Ids]]:
        return [[self.vocabulary.encode(text) for text in example.captions] for example in self.inputs.examples]

    @cached_property
    def references(self) -> list[list[list[str]]]:
        return [[split_words(text) for text in example.captions] for example in self.inputs.examples]

    @cached_property
    def cider(self) -> Cider:
        return Cider(self.references)

    @cached_property
    def weighted(self) -> np.ndarray:
        """Each picture, once for each of its captions: the mix that the teacher first learns.

        Drawn evenly, the pictures of the largest data set would drown the style of one with many captions a picture.
        """
        return np.repeat(np.arange(len(self.captions)), list(map(len, self.captions)))

    def pairs(self, max_words: int) -> list[tuple[int, Ids]]:
        """(picture, caption) for every caption short enough to train on."""
        return [
            (i, caption)
            for i, captions in enumerate(self.captions)
            for caption in captions
            if len(caption) <= max_words
        ]

    def score(self, captions: Sequence[Sequence[int]]) -> dict[str, float]:
        """For one caption a picture: CIDEr-D, and the percentage that are broken or repeat a phrase."""
        words = [self.vocabulary.decode(caption) for caption in captions]
        faulty = np.mean([is_faulty(caption) for caption in words])
        return {"cider": float(self.cider.each(words, self.references).mean()), "faulty": 100 * float(faulty)}


def padded(sequences: Sequence[Sequence[int]], fill: int = 0) -> np.ndarray:
    table = np.full((len(sequences), max(1, *map(len, sequences))), fill, np.int64)
    for row, sequence in zip(table, sequences, strict=True):
        row[: len(sequence)] = sequence
    return table
