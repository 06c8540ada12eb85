"""What `Captioner` and `Classifier` share: loading graphs, encoding a picture, and working through many."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from PIL import Image

from nar.checkpoint import Checkpoint
from nar.errors import OptionError, PictureError
from nar.folders import find_pictures, is_folder
from nar.parallel import cores, ordered_map
from nar.pictures import Source, load_picture, squeeze
from nar.queries import check_rate, query_positions
from nar.results import Encoding, Outcome
from nar.runtime.graph import Graph, open_graph, prepare_graph

if TYPE_CHECKING:
    from nar.runtime.programs import Program

R = TypeVar("R")
GPU_BATCH = 64
MAX_THREADS = 256


def milliseconds_since(start: float) -> float:
    return (time.perf_counter() - start) * 1000


class Network:
    """One checkpoint's graphs, each opened on first use. A part is named after its function in `programs`."""

    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        self.checkpoint, self.config, self.device = checkpoint, checkpoint.config, device
        self._graphs: dict[str, Graph] = {}
        self._lock = threading.Lock()

    def graph(self, part: str) -> Graph:
        """On one thread: for graphs this small, waking a second costs more than it gains."""
        with self._lock:
            if part not in self._graphs:
                self._graphs[part] = open_graph(self._key(part), lambda: self._program(part), self.device)
            return self._graphs[part]

    def prepare(self, part: str) -> Path:
        return prepare_graph(self._key(part), lambda: self._program(part))

    def _key(self, part: str) -> str:
        return f"{part}-{self.checkpoint.key}"

    def _program(self, part: str) -> "Program":
        from nar.models.build import build_model
        from nar.runtime import programs

        return getattr(programs, part)(self.config, build_model(self.config, self.checkpoint.tensors))


class Model:
    encoder_name: str  # Models with the same encoder can share an `Encoding`.

    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        self.config, self.folder, self.device = checkpoint.config, checkpoint.folder, device
        self.network = Network(checkpoint, device)

    def _encoder(self, alone: bool) -> Graph:
        raise NotImplementedError

    def encode(self, image: Source | Encoding) -> Encoding:
        """Run the encoder, which is most of the time."""
        if not isinstance(image, Encoding):
            return self._encode([self._load(image)], alone=True)[0]
        if image.encoder != self.encoder_name:
            raise OptionError("this Encoding comes from another encoder: pass the picture itself")
        return image

    def positions(self, ds_rate: float | None) -> np.ndarray:
        """The encoder tokens that become queries."""
        return query_positions(self.config.tokens, self.config.ds_rate if ds_rate is None else check_rate(ds_rate))

    def _load(self, image: Source) -> tuple[np.ndarray, float]:
        start = time.perf_counter()
        return squeeze(load_picture(image), self.config.size), milliseconds_since(start)

    def _encode(self, loaded: Sequence[tuple[np.ndarray, float]], alone: bool) -> list[Encoding]:
        encoder = self._encoder(alone)
        start = time.perf_counter()
        (features,) = encoder({"pixels": np.stack([pixels for pixels, _ in loaded])})
        each = milliseconds_since(start) / len(loaded)
        return [
            Encoding(self.encoder_name, features[i : i + 1], load_ms, each) for i, (_, load_ms) in enumerate(loaded)
        ]

    def _many(
        self, images: Source | Iterable[Source], decode: Callable[[list[Encoding]], list[R]], threads: int | None
    ) -> Iterator[Outcome[R]]:
        if threads is not None and not 1 <= threads <= MAX_THREADS:
            raise OptionError(f"threads must be from 1 to {MAX_THREADS}, not {threads}")
        if isinstance(images, str | os.PathLike | bytes | Image.Image) or (
            isinstance(images, np.ndarray) and images.ndim < 4
        ):
            images = [images]
        alone = threads is None and isinstance(images, list) and len(images) == 1 and not is_folder(images[0])
        sources, threads = find_pictures(images), threads or cores()

        def load(source: Source) -> Outcome[tuple[np.ndarray, float]]:
            try:
                return Outcome(source, self._load(source))
            except PictureError as error:
                return Outcome(source, error=str(error))

        def finish(batch: list[Outcome[tuple[np.ndarray, float]]]) -> list[Outcome[R]]:
            loaded = [item.result for item in batch if item.result]
            results = iter(decode(self._encode(loaded, alone)) if loaded else ())
            return [Outcome(item.source, next(results) if item.result else None, item.error) for item in batch]

        if self.device == "cpu":
            # One picture a call: int8 takes one scale for a whole batch, so neighbours would change each other.
            return ordered_map(lambda source: finish([load(source)])[0], sources, threads)
        loading = ordered_map(load, sources, threads)
        return (outcome for batch in iter(lambda: list(islice(loading, GPU_BATCH)), []) for outcome in finish(batch))


def stacked(encodings: Sequence[Encoding]) -> np.ndarray:
    return encodings[0].features if len(encodings) == 1 else np.concatenate([e.features for e in encodings])
