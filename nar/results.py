"""What the models answer. Every interface is built from these."""

from dataclasses import asdict, dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np

R = TypeVar("R")


@dataclass(frozen=True)
class Timings:
    load_ms: float  # Reading and resizing the picture.
    encoder_ms: float
    decoder_ms: float  # The search included.

    @property
    def model_ms(self) -> float:
        return self.encoder_ms + self.decoder_ms

    def to_json(self) -> dict[str, float]:
        return {name: round(value, 3) for name, value in asdict(self).items()}


@dataclass(frozen=True, eq=False)
class Encoding:
    """An encoded picture. Pass it in place of the picture to decode again without encoding again."""

    encoder: str
    features: np.ndarray = field(repr=False)
    load_ms: float
    encoder_ms: float

    def timings(self, decoder_ms: float) -> Timings:
        return Timings(self.load_ms, self.encoder_ms, decoder_ms)


@dataclass(frozen=True)
class Frame:
    """What one query became."""

    token: str  # A word, "<blank>" or "<end>".
    probability: float
    patch: int  # The encoder token that the query was copied from; patches count row by row.
    likeliest: tuple[tuple[str, float], ...]  # The top five tokens, with their probabilities.

    @property
    def overruled(self) -> bool:
        """The search chose another token than the likeliest."""
        return self.token != self.likeliest[0][0]


@dataclass(frozen=True)
class Caption:
    text: str
    confidence: float  # From 0 to 1; for ranking captions, not a probability that one is right.
    timings: Timings
    frames: tuple[Frame, ...] = field(default=(), repr=False)  # One a query; none from the autoregressive decoder.
    passes_ms: tuple[float, ...] = field(default=(), repr=False)  # When each decoder pass ended.

    def to_json(self) -> dict[str, Any]:
        return {"caption": self.text, "confidence": round(self.confidence, 4), "timings": self.timings.to_json()}


@dataclass(frozen=True)
class Classification:
    label: str
    probabilities: dict[str, float]  # Likeliest first.
    timings: Timings
    patches: tuple[int, ...] = field(repr=False)  # The queries' encoder tokens; none in an encoder-only model.
    embedding: np.ndarray = field(repr=False, compare=False)

    @property
    def probability(self) -> float:
        return self.probabilities[self.label]

    def to_json(self) -> dict[str, Any]:
        return {"label": self.label, "probability": round(self.probability, 4), "timings": self.timings.to_json()}


@dataclass(frozen=True)
class Outcome(Generic[R]):
    """One picture of many: its result, or why it has none."""

    source: Any
    result: R | None = None
    error: str | None = None
