"""What `config.json` holds: all that is needed, beside the tensors, to rebuild and run a model."""

from dataclasses import dataclass

from nar.backbones import BACKBONES
from nar.errors import OptionError
from nar.settings import list_of, one_of, within

FORMAT = 1
ONE_PASS, AUTOREGRESSIVE = "one-pass", "autoregressive"
NO_BACKBONE = "none"  # The classifier reads pixels with a small ViT of its own.
VIT_SIZE, VIT_GRID = 32, 8
VIEWS = ((0, False), (2, True), (-1, False), (1, True))  # (Pixels moved, mirrored): four ways to meet the 4 px grid.
MAX_BEAM = 64


@dataclass(frozen=True)
class Architecture:
    width: int = within(256, 2, 4096)
    heads: int = within(4, 1, 64)
    hidden: int = within(1024, 1, 16384)
    layers: int = within(3, 0, 64)  # Of the decoder. A classifier with none is encoder-only.
    encoder_layers: int = within(0, 0, 64)  # Of the small ViT.
    dropout: float = within(0.0, 0, 0.9)
    # "published" is the articles' design: post-norm ReLU decoder layers, plain patches, no pooled vector.
    style: str = one_of("modern", "published")

    def __post_init__(self) -> None:
        if self.width % self.heads or self.width % 2:
            raise OptionError(f"model.width ({self.width}) must be even and a multiple of model.heads ({self.heads})")

    @property
    def published(self) -> bool:
        return self.style == "published"


@dataclass(frozen=True)
class Search:
    """Scores are natural logarithms, added to the decoder's log-probability."""

    beam: int = within(6, 1, MAX_BEAM)
    ngram_weight: float = within(0.55, 0, 10)  # One-pass only.
    unseen_penalty: float = within(0.0, 0, 50)  # One-pass only: for three words in a row that the n-gram model lacks.
    misfit_penalty: float = within(0.0, 0, 10)  # One-pass only: for a word that does not fit those before it.
    word_bonus: float = within(0.3, -10, 10)
    repeat_penalty: float = within(6.0, 0, 50)  # For each word that says something again.
    common_words: tuple[int, ...] = list_of(int)  # Ids of words such as "a", which may come twice. Training sets them.
    floor: float = within(0.005, 0, 1)  # One-pass only: less likely tokens are not tried.


@dataclass(frozen=True)
class Config:
    format: int = FORMAT
    task: str = one_of("caption", "classify")
    decoder: str = one_of(ONE_PASS, AUTOREGRESSIVE)
    backbone: str = one_of(*BACKBONES, NO_BACKBONE)  # It fixes the preprocessing too.
    model: Architecture = Architecture()
    ds_rate: float = within(0.2, 1e-6, 1)  # The default.
    search: Search = Search()
    max_words: int = within(24, 1, 512)  # Where the autoregressive decoder must stop.
    temperature: float = within(1.0, 1e-3, 1e3)  # These two calibrate a classifier.
    probability_floor: float = within(0.0, 0, 1)
    views: int = within(1, 1, len(VIEWS))  # A small ViT averages its answers for the first so many of VIEWS.
    outputs: tuple[str, ...] = list_of(str)  # The vocabulary or the classes, by id.

    @property
    def size(self) -> int:
        return VIT_SIZE if self.backbone == NO_BACKBONE else BACKBONES[self.backbone].size

    @property
    def grid(self) -> int:
        return VIT_GRID if self.backbone == NO_BACKBONE else BACKBONES[self.backbone].grid

    @property
    def tokens(self) -> int:
        """N. The published ViT has a class token before its patches."""
        return VIT_GRID**2 + self.model.published if self.backbone == NO_BACKBONE else BACKBONES[self.backbone].tokens
