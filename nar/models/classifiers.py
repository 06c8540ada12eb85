"""The classifier: an encoder, then the captioner's kind of decoder, whose pooled output gives the class."""

import torch
from torch import Tensor, nn

from nar.config import NO_BACKBONE, VIEWS, VIT_GRID, VIT_SIZE, Config
from nar.models.adapter import Adapter
from nar.models.transformer import Decoder, Layer, initialise


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, pool: bool = False) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding=1, bias=False)
    pooling = nn.MaxPool2d(2) if pool else nn.Identity()
    return nn.Sequential(convolution, pooling, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def moved(pixels: Tensor, shift: int, mirrored: bool) -> Tensor:
    """(B, size, size, 3), mirrored or not, then moved along the diagonal. The edges are reflected."""
    last = pixels.shape[1] - 1
    line = [last - abs(last - abs(i + shift)) for i in range(last + 1)]
    return (pixels.flip(2) if mirrored else pixels)[:, line][:, :, line]


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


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
                conv(3, half, kernel=4, stride=2),
                Residual(conv(half, half)),
                conv(half, width, pool=True),
                Residual(conv(width, width), conv(width, width)),
            )
        self.positions = nn.Parameter(torch.zeros(config.tokens, width))
        self.layers = nn.Sequential(*(Layer(size, cross=False) for _ in range(size.encoder_layers)))
        self.norm = nn.LayerNorm(width)

    def forward(self, pixels: Tensor) -> Tensor:
        """(B, 32, 32, 3), from 0 to 255 -> (B, N, width)."""
        x = self.stem((pixels.float() / 64 - 2).permute(0, 3, 1, 2)).flatten(2).transpose(1, 2)
        if self.class_token is not None:
            x = torch.cat([self.class_token.expand(x.shape[0], -1, -1), x], dim=1)
        return self.norm(self.layers(x + self.positions.to(x.dtype)))


class ClassifierModel(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.published, self.views = config.model.published, VIEWS[: config.views]
        self.encoder = SmallViT(config) if config.backbone == NO_BACKBONE else Adapter(config)
        self.decoder = Decoder(config.model) if config.model.layers else None
        self.head = nn.Linear(config.model.width, len(config.outputs))
        initialise(self)

    def forward(self, inputs: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Pixels or backbone features, and positions (T,) -> logits (B, classes), embeddings (B, width)."""
        return self.answer(self.encode(inputs), positions)

    def encode(self, inputs: Tensor) -> Tensor:
        """-> (B, views, N, width). Training sees one view."""
        views = [inputs] + [moved(inputs, *view) for view in self.views[1:] if not self.training]
        return self.encoder(torch.stack(views, 1).flatten(0, 1)).unflatten(0, (-1, len(views)))

    def answer(self, views: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Decode all views in one batch, and average each picture's."""
        memory = views.flatten(0, 1)
        logits, embeddings = (
            x.unflatten(0, views.shape[:2]).mean(1) for x in self.decode(memory[:, positions], memory)
        )
        return logits, embeddings

    def decode(self, queries: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        if self.decoder is not None:
            # Downsampling may skip the class token, so the class comes from the mean of the outputs.
            embedding = self.decoder(queries, self.decoder.read(memory)).mean(1)
        else:
            embedding = memory[:, 0] if self.published else memory.mean(1)
        return self.head(embedding), embedding
