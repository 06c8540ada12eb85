"""Stage 5: the one-pass model learns from the captions that its own search finds.

CTC makes the teacher's caption likely, but does not care what the search makes of the frames when they are unsure.
Here the search's best few captions are scored, and the expected reward is raised: minimum-risk training
(Shen et al., 2016).
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from nar.decoding.ctc import frames_needed, ranked_captions
from nar.decoding.vocabulary import END
from nar.runtime.programs import TOP_K
from nar.training.corpus import Ids
from nar.training.ctc_loss import ctc_loss
from nar.training.judge import Judge
from nar.training.rates import draw_positions
from nar.training.student import StudentStage
from nar.training.wording import Wording

BEAM, PRUNE, CANDIDATES = 12, 0.002, 6  # Wider than the served search, to have something to choose from.
SHARPNESS = 0.5  # Flattens the search's scores, so that the runners-up are heard.
ODD = 0.6  # The share of its reward that an oddly worded caption keeps.
ANCHOR = 0.02  # Every candidate is pushed up a little, or probability would leak to captions that are never scored.


@dataclass
class Risk(StudentStage):
    wording: Wording

    def __post_init__(self) -> None:
        self.judge, self.items = Judge(self.train), len(self.train.weighted)

    def loss(self, batch: np.ndarray, random: np.random.Generator, share: slice) -> Tensor:
        inputs, mean, batch = self.train.inputs, self.model.adapter.mean[0], self.train.weighted[batch]
        positions = draw_positions(self.config, random, self.recipe.vary_rate)
        features = inputs.thinned(batch, self.recipe.seen_tokens, random, share, mean, positions)
        logits = self.logits(features, len(positions))
        with torch.no_grad():
            probabilities, tokens = logits.softmax(-1).topk(min(TOP_K, logits.shape[-1]))

        targets: list[Ids] = []
        weights, expected = np.zeros((len(features), CANDIDATES)), 0.0
        for row, picture, *frames in zip(weights, batch[share], tokens.tolist(), probabilities.tolist(), strict=True):
            captions, odds = self._candidates(*frames)
            rewards = self.judge.rewards(captions, picture) * [self._fluency(c[:-1]) for c in captions]
            row[: len(captions)] = odds * (rewards - odds @ rewards + ANCHOR)
            targets += captions + captions[:1] * (CANDIDATES - len(captions))
            expected += odds @ rewards
        gradient = (ctc_loss(logits, targets) * inputs.team.tensor(weights.ravel())).sum()
        # The value, which the curves show, is minus the expected reward.
        return (gradient - gradient.detach() - expected) / len(batch)

    def _candidates(self, tokens: list[list[int]], probabilities: list[list[float]]) -> tuple[list[Ids], np.ndarray]:
        """The best captions that fit the frames, and their shares of the search's score."""
        ranked = ranked_captions(tokens, probabilities, self.ngram, replace(self.config.search, beam=BEAM), PRUNE)
        captions = [caption for caption in ranked if frames_needed(caption) <= len(tokens)][:CANDIDATES]
        if not captions:
            return [(END,)], np.zeros(1)
        odds = np.array([ranked[caption] for caption in captions]) ** SHARPNESS
        return captions, odds / odds.sum()

    def _fluency(self, words: Ids) -> float:
        return self.wording.ends_naturally(words) * (ODD if self.wording.is_odd(words) else 1.0)
