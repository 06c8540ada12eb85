"""SigLIP's image tower, the frozen backbone. Attribute names follow the published checkpoint."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nar.backbones import PATCH
from nar.models.attention import Attend

WIDTH, HEADS, LAYERS, HIDDEN = 768, 12, 12, 3072


class Mlp(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fc1 = nn.Linear(WIDTH, HIDDEN)
        self.fc2: nn.Module = nn.Linear(HIDDEN, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        return self.fc2(F.gelu(self.fc1(x), approximate="tanh"))


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer_norm1 = nn.LayerNorm(WIDTH, eps=1e-6)
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.attend = Attend(HEADS)
        self.out_proj = nn.Linear(WIDTH, WIDTH)
        self.layer_norm2 = nn.LayerNorm(WIDTH, eps=1e-6)
        self.mlp = Mlp()

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.out_proj(self.attend(*self.qkv(self.layer_norm1(x)).chunk(3, dim=-1)))
        return x + self.mlp(self.layer_norm2(x))


class Pool(nn.Module):
    """One learned query attends to all the tokens."""

    def __init__(self) -> None:
        super().__init__()
        self.query = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.kv = nn.Linear(WIDTH, 2 * WIDTH)
        self.attend = Attend(HEADS)
        self.out_proj = nn.Linear(WIDTH, WIDTH)
        self.layernorm = nn.LayerNorm(WIDTH, eps=1e-6)
        self.mlp = Mlp()

    def forward(self, tokens: Tensor) -> Tensor:
        query = self.query.expand(tokens.shape[0], -1, -1)
        x = self.out_proj(self.attend(query, *self.kv(tokens).chunk(2, dim=-1)))
        return x + self.mlp(self.layernorm(x))


class Siglip(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.grid = size // PATCH
        self.patch = nn.Linear(PATCH * PATCH * 3, WIDTH)
        self.positions = nn.Parameter(torch.zeros(self.grid**2, WIDTH))
        self.layers = nn.Sequential(*(Layer() for _ in range(LAYERS)))
        self.post_layernorm = nn.LayerNorm(WIDTH, eps=1e-6)
        self.head = Pool()

    def forward(self, pixels: Tensor) -> Tensor:
        """(B, size, size, 3) uint8 -> (B, 1 + N, WIDTH): the pooled vector, then a token a patch."""
        patches = pixels.reshape(-1, self.grid, PATCH, self.grid, PATCH * 3).transpose(2, 3)
        x = patches.flatten(3).flatten(1, 2).to(self.positions.dtype) / 127.5 - 1
        tokens = self.post_layernorm(self.layers(self.patch(x) + self.positions))
        return torch.cat([self.head(tokens), tokens], dim=1)

    def load_published(self, published: dict[str, Tensor]) -> None:
        """Take the published weights: join Q, K and V, and stretch the positions to our grid."""
        state = {k.removeprefix("vision_model.").removeprefix("encoder."): v for k, v in published.items()}
        for part in ("weight", "bias"):
            for i in range(LAYERS):
                old = f"layers.{i}.self_attn"
                state[f"layers.{i}.qkv.{part}"] = torch.cat([state[f"{old}.{x}_proj.{part}"] for x in "qkv"])
                state[f"layers.{i}.out_proj.{part}"] = state[f"{old}.out_proj.{part}"]
            state[f"head.kv.{part}"] = state[f"head.attention.in_proj_{part}"][WIDTH:]
            state[f"head.out_proj.{part}"] = state[f"head.attention.out_proj.{part}"]
        to_query = (state[f"head.attention.in_proj_{part}"][:WIDTH] for part in ("weight", "bias"))
        state["head.query"] = F.linear(state["head.probe"], *to_query)
        state["patch.weight"] = state["embeddings.patch_embedding.weight"].permute(0, 2, 3, 1).flatten(1)
        state["patch.bias"] = state["embeddings.patch_embedding.bias"]
        table = state["embeddings.position_embedding.weight"]
        square = table.T.unflatten(1, (round(len(table) ** 0.5), -1))[None]
        state["positions"] = F.interpolate(square, (self.grid, self.grid), mode="bicubic")[0].flatten(1).T
        self.load_state_dict({name: state[name].contiguous() for name in self.state_dict()}, assign=True)
