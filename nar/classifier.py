"""Classification: picture -> encoder -> downsampled queries -> one decoder pass -> mean -> class."""

import time
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from nar.calibration import probabilities
from nar.checkpoint import Checkpoint, Weights, load_checkpoint, shipped_weights
from nar.config import NO_BACKBONE
from nar.model import Model, milliseconds_since, stacked
from nar.pictures import Source
from nar.results import Classification, Encoding, Outcome
from nar.runtime.backbone import shared_backbone
from nar.runtime.graph import Graph

NONE_OF_THESE = "none of these"  # The class of pictures that show none of the others, where a model has learned it.


class Classifier(Model):
    """It is safe to share between threads."""

    def __init__(self, checkpoint: Checkpoint, device: str = "cpu") -> None:
        super().__init__(checkpoint, device)
        self.backbone = None if self.config.backbone == NO_BACKBONE else shared_backbone(self.config.backbone, device)
        self.encoder_name = self.backbone.name if self.backbone else checkpoint.key

    @classmethod
    def load(cls, weights: Weights | None = None, device: str = "cpu") -> "Classifier":
        """`weights` is a folder, a Hub id or a shipped model's name. `device` is "cpu", "cuda" or "mps"."""
        return cls(load_checkpoint(weights or shipped_weights("classifier"), "classify"), device)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.config.outputs

    def classify(self, image: Source | Encoding, ds_rate: float | None = None) -> Classification:
        positions = self.positions(ds_rate)
        return self._decode(positions, [self.encode(image)])[0]

    def classify_many(
        self, images: Source | Iterable[Source], ds_rate: float | None = None, threads: int | None = None
    ) -> Iterator[Outcome[Classification]]:
        """Classify pictures and folders lazily, in order, on every core. A bad picture gives an `error`."""
        return self._many(images, partial(self._decode, self.positions(ds_rate)), threads)

    def prepare(self) -> list[Path]:
        """Export now every graph that the CPU could need, and return their files."""
        return [
            self.backbone.prepare() if self.backbone else self.network.prepare("vit"),
            self.network.prepare("classify"),
        ]

    def _encoder(self, alone: bool) -> Graph:
        return self.backbone.graph(alone) if self.backbone else self.network.graph("vit")

    def _decode(self, positions: np.ndarray, encodings: list[Encoding]) -> list[Classification]:
        graph = self.network.graph("classify")
        start = time.perf_counter()
        logits, embeddings = graph({"features": stacked(encodings), "positions": positions})
        rows = probabilities(logits, self.config.temperature, self.config.probability_floor)
        elapsed = milliseconds_since(start) / len(encodings)
        patches = tuple(positions.tolist()) if self.config.model.layers else ()
        results = []
        for encoding, row, embedding in zip(encodings, rows, embeddings, strict=True):
            ranked = {self.classes[i]: float(row[i]) for i in np.argsort(-row, kind="stable")}
            results.append(Classification(next(iter(ranked)), ranked, encoding.timings(elapsed), patches, embedding))
        return results
