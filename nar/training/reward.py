"""Stage 2: the autoregressive model learns from its own captions, scored whole.

This is self-critical training (Rennie et al., 2017), with a picture's other samples as the baseline (Luo, 2020).
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nar.decoding.vocabulary import BLANK, END, UNKNOWN
from nar.training.corpus import padded
from nar.training.judge import Judge
from nar.training.teacher import TeacherStage

TEMPERATURE = 0.8  # Keeps the samples near the captions that a search would find.
CANDIDATES = 12  # Sampling looks no further down the vocabulary.


@dataclass
class Reward(TeacherStage):
    def __post_init__(self) -> None:
        config = self.config
        self.judge, self.items = Judge(self.train), len(self.train.weighted)
        # A caption that would not fit the student's frames, with a little to spare, does not end and earns nothing.
        self.steps = min(config.max_words + 1, math.ceil(0.9 * config.ds_rate * config.tokens))

    def loss(self, batch: np.ndarray, random: np.random.Generator, share: slice) -> Tensor:
        tensor, count = self.train.inputs.team.tensor, self.recipe.samples
        batch = self.train.weighted[batch]
        features = self.train.inputs.thinned(batch, self.recipe.seen_tokens, random, share, self.model.adapter.mean[0])
        draws = random.random((len(batch), count, self.steps))[share]
        samples, candidates = self._sample(features, tensor(draws).flatten(0, 1))
        rewards = np.array(
            [
                self.judge.rewards(samples[i * count : (i + 1) * count], picture)
                for i, picture in enumerate(batch[share])
            ]
        )
        advantages = (rewards - rewards.mean(1, keepdims=True)).reshape(-1, 1)

        targets = padded(samples)
        scored = (targets != BLANK) & (advantages != 0)
        states = self.model(features, tensor(padded([(BLANK, *sample[:-1]) for sample in samples])))
        # The policy is the one that was sampled: a softmax over the candidates alone. Taken over the whole
        # vocabulary, the gradient would push up words that are never tried, and the reward would soon fall.
        options = candidates[tensor(scored)]
        logits = (self.model.words(options) * states[tensor(scored)][:, None]).sum(-1) + self.model.word_bias[options]
        surprise = -(logits / TEMPERATURE).log_softmax(-1)[options == tensor(targets[scored])[:, None]]
        gradient = (surprise * tensor(np.broadcast_to(advantages, targets.shape)[scored])).sum()
        # The value, which the curves show, is minus the mean reward. The gradient is the policy gradient.
        return (gradient - gradient.detach() - rewards.sum()) / (len(batch) * count)

    @torch.no_grad()
    def _sample(self, features: Tensor, draws: Tensor) -> tuple[list[list[int]], Tensor]:
        """A caption for each row of `draws`, uniform numbers (rows, steps), and each step's candidates."""
        memory = self.model.read(features)
        caches = [[keys.new_zeros(len(draws), 0, keys.shape[-1])] * 2 for keys, _ in memory]
        words = [draws.new_full((len(draws), 1), BLANK, dtype=torch.long)]
        offered = []
        ended = torch.zeros_like(words[0], dtype=torch.bool)
        for position in torch.arange(draws.shape[1], device=draws.device):
            logits = self.model.step(words[-1], position[None], memory, caches)[:, 0]
            logits[:, [BLANK, UNKNOWN]] = -1e4
            top, candidates = logits.topk(min(CANDIDATES, logits.shape[1] - 2))
            offered.append(candidates)
            passed = (top.float() / TEMPERATURE).softmax(-1).cumsum(-1)[:, :-1] < draws[:, position, None]
            words.append(candidates.gather(1, passed.sum(1, keepdim=True)).masked_fill(ended, BLANK))
            ended = ended | (words[-1] == END)
            if ended.all():
                break
        torch.clear_autocast_cache()  # Its casts of the weights were made without gradients.
        samples = [[word for word in row if word != BLANK] for row in torch.cat(words, dim=1).tolist()]
        return samples, torch.stack(offered, dim=1)
