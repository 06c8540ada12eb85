"""Stage 2: the autoregressive model learns from its own captions, scored whole.

This is self-critical training (Rennie et al., 2017), with a picture's other samples as the baseline (Luo, 2020).
CIDEr-D alone would teach endings such as "in front of a", so `<end>` is scored as a word and a faulty
caption earns nothing.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from nar.config import Config
from nar.decoding.vocabulary import BLANK, END, UNKNOWN
from nar.evaluation.fluency import has_repeated_phrase, is_broken
from nar.evaluation.metrics import Cider
from nar.models.captioners import Autoregressive
from nar.training.corpus import Corpus, padded
from nar.training.loop import Objective
from nar.training.recipe import Recipe
from nar.training.teacher import GREEDY, search_all

TEMPERATURE = 0.7  # Sharpens the policy: label smoothing leaves a tenth of the mass on random words.
CANDIDATES = 16  # Sampling looks no further down the vocabulary.


class Reward(Objective):
    score_name = "cider"
    model: Autoregressive

    def __init__(
        self, model: Autoregressive, config: Config, recipe: Recipe, train: Corpus, validation: Corpus
    ) -> None:
        self.model, self.config, self.recipe, self.train, self.validation = model, config, recipe, train, validation
        self.references = [[(*caption, END) for caption in captions] for captions in train.captions]
        self.cider = Cider(self.references)
        self.items = len(self.references)

    def loss(self, batch: np.ndarray, random: np.random.Generator, share: slice) -> Tensor:
        tensor, count = self.train.inputs.team.tensor, self.recipe.samples
        features = self.train.inputs.thinned(batch, self.recipe.seen_tokens, random, share, self.model.adapter.mean[0])
        draws = random.random((len(batch), count, self.config.max_words + 1))[share]
        samples = self._sample(features, tensor(draws).flatten(0, 1))
        rewards = np.array(
            [self._rewards(picture, samples[i * count : (i + 1) * count]) for i, picture in enumerate(batch[share])]
        )
        advantages = (rewards - rewards.mean(1, keepdims=True)).reshape(-1, 1) / 100

        targets = padded(samples)
        scored = (targets != BLANK) & (advantages != 0)
        states = self.model(features, tensor(padded([(BLANK, *sample[:-1]) for sample in samples])))
        logits = self.model.logits(states[tensor(scored)] / TEMPERATURE) + self.model.word_bias * (1 / TEMPERATURE - 1)
        surprise = F.cross_entropy(logits, tensor(targets[scored]), reduction="none")
        gradient = (surprise * tensor(np.broadcast_to(advantages, targets.shape)[scored])).sum()
        # The value, which the curves show, is minus the mean reward. The gradient is the policy gradient.
        return (gradient - gradient.detach() - rewards.sum() / 100) / (len(batch) * count)

    def validate(self) -> dict[str, float]:
        return self.validation.score(
            [beam.result()[0] for beam in search_all(self.model, self.config, self.validation.inputs, GREEDY)]
        )

    def _rewards(self, picture: int, samples: list[list[int]]) -> list[float]:
        scores = self.cider.scores(samples, self.references[picture])
        captions = [self.train.vocabulary.decode(sample[:-1]) for sample in samples]
        return [
            0.0 if sample[-1] != END or is_broken(words) or has_repeated_phrase(words) else score
            for sample, words, score in zip(samples, captions, scores, strict=True)
        ]

    @torch.no_grad()
    def _sample(self, features: Tensor, draws: Tensor) -> list[list[int]]:
        """One caption for each row of `draws`, uniform numbers of shape (pictures * samples, steps)."""
        memory = self.model.read(features)
        caches = [[keys.new_zeros(len(draws), 0, keys.shape[-1])] * 2 for keys, _ in memory]
        words = [draws.new_full((len(draws), 1), BLANK, dtype=torch.long)]
        ended = torch.zeros_like(words[0], dtype=torch.bool)
        for position in torch.arange(draws.shape[1], device=draws.device):
            logits = self.model.step(words[-1], position[None], memory, caches)[:, 0]
            logits[:, [BLANK, UNKNOWN]] = -1e4
            top, candidates = logits.topk(min(CANDIDATES, logits.shape[1] - 2))
            passed = (top.float() / TEMPERATURE).softmax(-1).cumsum(-1)[:, :-1] < draws[:, position, None]
            words.append(candidates.gather(1, passed.sum(1, keepdim=True)).masked_fill(ended, BLANK))
            ended = ended | (words[-1] == END)
            if ended.all():
                break
        torch.clear_autocast_cache()  # Its casts of the weights were made without gradients.
        return [[word for word in row if word != BLANK] for row in torch.cat(words, dim=1).tolist()]
