"""Multi-head attention without its projections, which every model here shares."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Attend(nn.Module):
    """It has no weights. It is a module so that a runtime can swap in a fused kernel."""

    def __init__(self, heads: int) -> None:
        super().__init__()
        self.heads = heads

    def split(self, x: Tensor) -> Tensor:
        """(B, L, width) -> (B, heads, L, width / heads)."""
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def forward(self, q: Tensor, k: Tensor, v: Tensor, causal: bool = False) -> Tensor:
        """(B, Q, width), (B, K, width), (B, K, width) -> (B, Q, width)."""
        # On a CPU the fused kernel is several times slower backwards, and in bfloat16.
        if q.is_cpu and (q.requires_grad or q.dtype == torch.bfloat16):
            mixed = self.weights(q, k, causal) @ self.split(v)
        else:
            mixed = F.scaled_dot_product_attention(self.split(q), self.split(k), self.split(v), is_causal=causal)
        return mixed.transpose(1, 2).flatten(2)

    def weights(self, q: Tensor, k: Tensor, causal: bool = False) -> Tensor:
        """Where each query looks: (B, heads, Q, K)."""
        scores = self.split(q * (q.shape[-1] // self.heads) ** -0.5) @ self.split(k).contiguous().mT
        if causal:
            scores = scores + scores.new_full(scores.shape[-2:], -1e4).triu(1)
        return scores.softmax(-1)
