"""The classifier: an encoder, then the captioner's kind of decoder, whose pooled output gives the class."""

import torch
from torch import Tensor, nn

from nar.config import NO_BACKBONE, VIT_GRID, VIT_SIZE, Config
from nar.models.adapter import Adapter
from nar.models.transformer import Decoder, Layer, initialise


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class SmallViT(nn.Module):
    """32 x 32 pixels -> 8 x 8 tokens. As published: plain patches and a class token. Ours: a convolutional stem."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        size, width, patch = config.model, config.model.width, VIT_SIZE // VIT_GRID
        self.class_token = nn.Parameter(torch.zeros(1, 1, width)) if size.published else None
        self.stem: nn.Module = nn.Conv2d(3, width, patch, patch)
        if not size.published:
            half = width // 2
            self.stem = nn.Sequential(
                conv(3, half, 4, 2), conv(half, half), conv(half, width, 3, 2), conv(width, width)
            )
        self.positions = nn.Parameter(torch.zeros(config.tokens, width))
        self.layers = nn.Sequential(*(Layer(size, cross=False) for _ in range(size.encoder_layers)))
        self.norm = nn.LayerNorm(width)

    def forward(self, pixels: Tensor) -> Tensor:
        """(B, 32, 32, 3), from 0 to 255 -> (B, N, width)."""
        x = self.stem((pixels.float() / 64 - 2).permute(0, 3, 1, 2)).flatten(2).transpose(1, 2)
        if self.class_token is not None:
            x = torch.cat([self.class_token.expand(x.shape[0], -1, -1), x], dim=1)
        return self.norm(self.layers(x + self.positions))


class ClassifierModel(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.published = config.model.published
        self.encoder = SmallViT(config) if config.backbone == NO_BACKBONE else Adapter(config)
        self.decoder = Decoder(config.model) if config.model.layers else None
        self.head = nn.Linear(config.model.width, len(config.outputs))
        initialise(self)

    def forward(self, inputs: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Pixels or backbone features, and positions (T,) -> logits (B, classes), embeddings (B, width)."""
        memory = self.encoder(inputs)
        return self.decode(memory[:, positions], memory)

    def decode(self, queries: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        if self.decoder is not None:
            # Downsampling may skip the class token, so the class comes from the mean of the outputs.
            embedding = self.decoder(queries, self.decoder.read(memory)).mean(1)
        else:
            embedding = memory[:, 0] if self.published else memory.mean(1)
        return self.head(embedding), embedding
