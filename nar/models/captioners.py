"""The two captioners. They differ only in where the decoder's queries come from."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nar.config import Config
from nar.models.adapter import Adapter
from nar.models.transformer import Decoder, KeysValues, initialise, sinusoids

PLACES = 32


class CaptionModel(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.adapter = Adapter(config)
        self.decoder = Decoder(config.model)
        self.words = nn.Embedding(len(config.outputs), config.model.width)  # Also the output layer.
        self.word_bias = nn.Parameter(torch.zeros(len(config.outputs)))
        length = max(config.tokens, config.max_words + 1)
        self.sinusoids = nn.Buffer(sinusoids(length, config.model.width), persistent=False)
        initialise(self)

    def logits(self, states: Tensor) -> Tensor:
        return F.linear(states, self.words.weight, self.word_bias)


class OnePass(CaptionModel):
    """Queries are the picture's own tokens, so all frames are computed at once."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.published = config.model.published
        if not self.published:
            self.query_scale = nn.Parameter(torch.tensor([0.3]))
            self.places = nn.Parameter(torch.zeros(PLACES, config.model.width))  # How far along a frame is.
            self.room = nn.Parameter(torch.zeros(PLACES, config.model.width))  # How many frames there are.

    def forward(self, features: Tensor, positions: Tensor, looks: list[Tensor] | None = None) -> Tensor:
        """features (B, 1 + N, backbone width), positions (T,) -> logits (B, T, vocabulary)."""
        memory = self.adapter(features)
        return self.decode(memory[:, positions], memory, looks)

    def decode(self, queries: Tensor, memory: Tensor, looks: list[Tensor] | None = None) -> Tensor:
        steps = torch.arange(queries.shape[1], device=queries.device)
        marks = self.sinusoids[steps]
        if not self.published:
            queries = queries * self.query_scale
            marks = marks + stretch(self.places, steps) + self.room[steps[-1:].clamp(max=PLACES - 1)]
        return self.logits(self.decoder(queries + marks, self.decoder.read(memory), looks=looks))


class Autoregressive(CaptionModel):
    """Queries are the words so far, so the decoder runs once a word. Id 0 starts a caption."""

    def forward(self, features: Tensor, words: Tensor) -> Tensor:
        """All steps at once, for training: words (B * K, L) -> states (B * K, L, width)."""
        queries = self.embed(words) + self.sinusoids[: words.shape[1]]
        return self.decoder(queries, self.read(features), causal=True)

    def read(self, features: Tensor) -> list[KeysValues]:
        return self.decoder.read(self.adapter(features))

    def step(
        self, words: Tensor, position: Tensor, memory: Sequence[KeysValues], caches: Sequence[list[Tensor]]
    ) -> Tensor:
        """The last words (B * K, 1) at `position` (1,) -> logits (B * K, 1, vocabulary). Extends `caches`."""
        return self.logits(self.decoder(self.embed(words) + self.sinusoids[position], memory, caches=caches))

    def embed(self, words: Tensor) -> Tensor:
        return self.words(words) * self.words.embedding_dim**0.5


def stretch(table: Tensor, steps: Tensor) -> Tensor:
    """Interpolate the rows of `table` to one for each of `steps`, 0 to T - 1."""
    centres = (steps + 0.5) / (steps[-1:] + 1) * (len(table) - 1)
    below = centres.long()
    return table[below] + (centres - below)[:, None] * (table[below + 1] - table[below])
