"""Greedy and beam search for the autoregressive twin, over a batch of pictures."""

import time
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

import numpy as np

from nar.config import Config, Search
from nar.decoding.repeats import repeats
from nar.decoding.vocabulary import BLANK, END
from nar.runtime.graph import Graph

# Its score, its words, their log-probability alone, and its row in the KV cache.
Hypothesis = tuple[float, tuple[int, ...], float, int]


@dataclass
class Beam:
    """The search for one picture."""

    live: list[Hypothesis]
    best: Hypothesis | None = None
    endings: list[Hypothesis] = field(default_factory=list)  # Every caption tried, had it stopped there.

    def advance(
        self, logp: list[list[float]], words: list[list[int]], end: list[float], row: int, search: Search
    ) -> None:
        """Extend each live hypothesis; the first one's next words are in `row`."""
        bonus, penalty = (search.word_bonus, search.repeat_penalty) if search.beam > 1 else (0.0, 0.0)
        candidates: list[Hypothesis] = []
        for i, (score, caption, total, _) in enumerate(self.live, row):
            if caption:
                self.endings.append((score + end[i], caption, total + end[i], i))
                candidates.append((score + end[i], (*caption, END), total + end[i], i))
            for word, value in zip(words[i], logp[i], strict=True):
                gain = value + bonus - penalty * repeats(caption, word, search.common_words)
                candidates.append((score + gain, (*caption, word), total + value, i))
        candidates.sort(key=itemgetter(0), reverse=True)
        self.live = []
        for candidate in candidates[: search.beam]:
            if candidate[1][-1] != END:
                self.live.append(candidate)
            elif self.best is None or candidate[0] > self.best[0]:
                self.best = candidate
        if self.best and self.live and self.best[0] >= self.live[0][0]:
            self.live = []

    def result(self) -> tuple[tuple[int, ...], float]:
        """The caption's words, and their mean log-probability."""
        _, words, total, _ = self.best or self.live[0]
        return words[:-1] if self.best else words, total / len(words)


def cache_names(kind: str, layers: int) -> list[str]:
    return [f"{kind}_{part}{layer}" for layer in range(layers) for part in "kv"]


def search_words(
    read: Graph, step: Graph, features: Any, config: Config, search: Search
) -> tuple[list[Beam], list[float]]:
    """Each picture's finished search, and the clock's reading after each decoder pass."""
    pictures, layers = len(features), config.model.layers
    past = cache_names("past", layers)
    inputs = dict(zip(cache_names("memory", layers), read({"features": features}), strict=True))
    inputs.update(dict.fromkeys(past, np.zeros((1, 0, config.model.width), np.float32)))
    # Two spare words let the search step round a repeat.
    inputs["k"] = np.array([1 if search.beam == 1 else min(search.beam + 2, len(config.outputs) - 3)], np.int64)
    idle: Hypothesis = (0.0, (BLANK,), 0.0, 0)
    beams, clock = [Beam([(0.0, (), 0.0, 0)]) for _ in range(pictures)], []
    rows = [idle] * pictures
    for position in range(config.max_words + 1):
        inputs["words"] = np.array([[row[1][-1]] for row in rows], np.int64)
        inputs["parents"] = np.array([row[3] for row in rows], np.int64)
        inputs["position"] = np.array([position], np.int64)
        logp, words, end, *caches = step(inputs)
        inputs.update(zip(past, caches, strict=True))
        scores = logp.tolist(), words.tolist(), end.tolist()
        for i, beam in enumerate(beams):
            beam.advance(*scores, i * len(rows) // pictures, search)
        clock.append(time.perf_counter())
        width = max(len(beam.live) for beam in beams)
        if width == 0:
            break
        rows = [row for beam in beams for row in beam.live + [idle] * (width - len(beam.live))]
    return beams, clock
