"""The trained end of the encoder: a frozen backbone's features -> tokens of the decoder's width."""

import torch
from torch import Tensor, nn

from nar.backbones import BACKBONES
from nar.config import Config


class Adapter(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        features, width = BACKBONES[config.backbone].width, config.model.width
        # Row 0 standardises the pooled vector and row 1 the tokens.
        self.mean, self.std = nn.Buffer(torch.zeros(2, features)), nn.Buffer(torch.ones(2, features))
        self.tokens = nn.Linear(features, width)
        self.pooled = None if config.model.published else nn.Linear(features, width, bias=False)
        self.norm = nn.LayerNorm(width)

    def forward(self, features: Tensor) -> Tensor:
        """(B, 1 + N, features) -> (B, N, width). The pooled vector is added to every token."""
        memory = self.tokens(self.standardise(features[:, 1:], 1))
        if self.pooled is not None:
            memory = memory + self.pooled(self.standardise(features[:, :1], 0))
        return self.norm(memory)

    def standardise(self, x: Tensor, row: int) -> Tensor:
        return torch.addcmul(-self.mean[row] / self.std[row], x, 1 / self.std[row])

    def standardise_by(self, features: Tensor) -> None:
        for row, part in enumerate((features[:, :1], features[:, 1:])):
            self.mean[row] = part.mean((0, 1))
            self.std[row] = part.std((0, 1), correction=0).clamp(min=0.05)
