"""The transformer layer and the decoder that the captioners and the classifiers share."""

from collections.abc import Callable, Iterable, Sequence
from typing import cast

import torch
from torch import Tensor, nn

from nar.config import Architecture
from nar.models.attention import Attend

KeysValues = tuple[Tensor, Tensor]


class Layer(nn.Module):
    """Self-attention, cross-attention if `cross`, and a feed-forward network."""

    def __init__(self, size: Architecture, cross: bool) -> None:
        super().__init__()
        width = size.width
        self.post_norm = cross and size.published
        self.attend = Attend(size.heads)
        self.dropout = nn.Dropout(size.dropout if cross else 0)
        self.self_norm = nn.LayerNorm(width)
        self.self_qkv, self.self_out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        if cross:
            self.cross_norm = nn.LayerNorm(width)
            self.cross_q, self.cross_out = nn.Linear(width, width), nn.Linear(width, width)
            self.cross_k, self.cross_v = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)
        self.mlp_norm = nn.LayerNorm(width)
        activation = nn.ReLU() if self.post_norm else nn.GELU()
        self.mlp = nn.Sequential(nn.Linear(width, size.hidden), activation, nn.Linear(size.hidden, width))

    def forward(
        self,
        x: Tensor,
        memory: KeysValues | None = None,
        causal: bool = False,
        cache: list[Tensor] | None = None,
        looks: list[Tensor] | None = None,
    ) -> Tensor:
        """x: (B * K, T, width), where K sequences share one picture's memory, (B, N, width).

        `cache` holds the keys and values of earlier steps, and is extended in place.
        The cross-attention weights are appended to `looks`.
        """

        def attend_to_self(x: Tensor) -> Tensor:
            q, k, v = self.self_qkv(x).chunk(3, dim=-1)
            if cache is not None:
                k, v = cache[:] = torch.cat([cache[0], k], dim=1), torch.cat([cache[1], v], dim=1)
            return self.self_out(self.attend(q, k, v, causal))

        def attend_to_picture(x: Tensor) -> Tensor:
            assert memory is not None
            q = self.cross_q(x).reshape(memory[0].shape[0], -1, x.shape[-1])
            if looks is not None:
                looks.append(self.attend.weights(q, memory[0]).mean(1))
            return self.cross_out(self.attend(q, *memory).reshape(x.shape))

        x = self.residual(x, self.self_norm, attend_to_self)
        if memory is not None:
            x = self.residual(x, self.cross_norm, attend_to_picture)
        return self.residual(x, self.mlp_norm, self.mlp)

    def residual(self, x: Tensor, norm: nn.Module, branch: Callable[[Tensor], Tensor]) -> Tensor:
        if self.post_norm:
            return norm(x + self.dropout(branch(x)))
        return x + self.dropout(branch(norm(x)))


class Decoder(nn.Module):
    def __init__(self, size: Architecture) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer(size, cross=True) for _ in range(size.layers))
        self.norm = nn.LayerNorm(size.width)

    def read(self, memory: Tensor) -> list[KeysValues]:
        """Each layer's keys and values of the encoder's output. They do not depend on the queries."""
        return [(layer.cross_k(memory), layer.cross_v(memory)) for layer in cast(Iterable[Layer], self.layers)]

    def forward(
        self,
        queries: Tensor,
        memory: Sequence[KeysValues],
        causal: bool = False,
        caches: Sequence[list[Tensor]] | None = None,
        looks: list[Tensor] | None = None,
    ) -> Tensor:
        """(B * K, T, width) -> the same shape."""
        for i, layer in enumerate(self.layers):
            queries = layer(queries, memory[i], causal, caches[i] if caches else None, looks)
        return self.norm(queries)


def initialise(model: nn.Module) -> None:
    for module in model.modules():
        if isinstance(module, nn.Linear | nn.Embedding):
            nn.init.normal_(module.weight, std=0.02)
        if isinstance(module, nn.Linear) and module.bias is not None:
            nn.init.zeros_(module.bias)


def sinusoids(length: int, width: int) -> Tensor:
    """(length, width)."""
    angles = torch.arange(length)[:, None] * 10000 ** (-torch.arange(0, width, 2) / width)
    return torch.cat([angles.sin(), angles.cos()], dim=1)
