"""Captioning: picture -> backbone -> downsampled queries -> one decoder pass -> CTC -> text."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from nar.checkpoint import Checkpoint, Weights, load_checkpoint, shipped_weights
from nar.config import AUTOREGRESSIVE, MAX_BEAM, ONE_PASS, Search
from nar.decoding.autoregressive import search_words
from nar.decoding.ctc import collapse, decode_frames
from nar.decoding.ngram import TENSOR_NAMES, NgramModel
from nar.decoding.vocabulary import END, SPECIAL, sentence
from nar.errors import OptionError, WeightsError
from nar.model import Model, Network, milliseconds_since, stacked
from nar.pictures import Source
from nar.results import Caption, Encoding, Frame, Outcome
from nar.runtime.backbone import shared_backbone
from nar.runtime.graph import Graph


class Captioner(Model):
    """A one-pass captioner and its autoregressive twin. It is safe to share between threads."""

    def __init__(self, checkpoint: Checkpoint, device: str = "cpu") -> None:
        super().__init__(checkpoint, device)
        self.backbone = shared_backbone(self.config.backbone, device)
        self.encoder_name = self.backbone.name
        if self.config.decoder == ONE_PASS:
            if not all(name in checkpoint.tensors for name in TENSOR_NAMES):
                raise WeightsError(f"the weights in {self.folder} are damaged: the n-gram model is missing")
            self.ngram = NgramModel(checkpoint.tensors, len(self.config.outputs))

    @classmethod
    def load(cls, weights: Weights | None = None, device: str = "cpu") -> "Captioner":
        """`weights` is a folder, a Hub id or a shipped model's name. `device` is "cpu", "cuda" or "mps"."""
        return cls(load_checkpoint(weights or shipped_weights("captioner"), "caption"), device)

    def caption(
        self,
        image: Source | Encoding,
        ds_rate: float | None = None,
        decoder: str | None = None,
        beam: int | None = None,
    ) -> Caption:
        """`decoder` is "one-pass" or "autoregressive", which ignores `ds_rate`. `beam=1` turns the search off."""
        decode = self._decoder(ds_rate, decoder, beam)
        return decode([self.encode(image)])[0]

    def caption_many(
        self,
        images: Source | Iterable[Source],
        ds_rate: float | None = None,
        decoder: str | None = None,
        beam: int | None = None,
        threads: int | None = None,
    ) -> Iterator[Outcome[Caption]]:
        """Caption pictures and folders lazily, in order, on every core. A bad picture gives an `error`."""
        return self._many(images, self._decoder(ds_rate, decoder, beam), threads)

    def attention(self, image: Source | Encoding, ds_rate: float | None = None) -> np.ndarray:
        """Where each frame's cross-attention looks, averaged over layers and heads: (T, N)."""
        self._check_one_pass()
        inputs = {"features": self.encode(image).features, "positions": self.positions(ds_rate)}
        return self.network.graph("attention")(inputs)[2][0]

    @property
    def has_twin(self) -> bool:
        return self.config.decoder == AUTOREGRESSIVE or (self.folder / AUTOREGRESSIVE).is_dir()

    @cached_property
    def twin(self) -> Network:
        if self.config.decoder == AUTOREGRESSIVE:
            return self.network
        if not self.has_twin:
            raise WeightsError(f"the weights in {self.folder} have no autoregressive twin")
        checkpoint = load_checkpoint(self.folder / AUTOREGRESSIVE, "caption")
        if (checkpoint.config.decoder, checkpoint.config.backbone) != (AUTOREGRESSIVE, self.config.backbone):
            raise WeightsError(f"{checkpoint.folder} is not an autoregressive model on the same backbone")
        return Network(checkpoint, self.device)

    def prepare(self) -> list[Path]:
        """Export now every graph that the CPU could need, and return their files."""
        own = [self.network.prepare(part) for part in ("one_pass", "attention") if self.config.decoder == ONE_PASS]
        return [self.backbone.prepare(), *own, *(self.twin.prepare(part) for part in ("read", "step") if self.has_twin)]

    def _encoder(self, alone: bool) -> Graph:
        return self.backbone.graph(alone)

    def _decoder(
        self, ds_rate: float | None, decoder: str | None, beam: int | None
    ) -> Callable[[list[Encoding]], list[Caption]]:
        positions, decoder = self.positions(ds_rate), decoder or self.config.decoder
        if beam is not None and (not isinstance(beam, int) or not 1 <= beam <= MAX_BEAM):
            raise OptionError(f"beam must be a whole number from 1 to {MAX_BEAM}, not {beam!r}")
        if decoder == AUTOREGRESSIVE:
            return partial(self._word_by_word, _with_beam(self.twin.config.search, beam))
        if decoder != ONE_PASS:
            raise OptionError(f"decoder must be '{ONE_PASS}' or '{AUTOREGRESSIVE}', not {decoder!r}")
        self._check_one_pass()
        return partial(self._one_pass, positions, _with_beam(self.config.search, beam))

    def _check_one_pass(self) -> None:
        if self.config.decoder != ONE_PASS:
            raise WeightsError(f"{self.folder} holds only an autoregressive model: give the folder above it")

    def _one_pass(self, positions: np.ndarray, search: Search, encodings: list[Encoding]) -> list[Caption]:
        graph, names = self.network.graph("one_pass"), self.config.outputs
        start = time.perf_counter()
        probabilities, tokens = graph({"features": stacked(encodings), "positions": positions})
        pictures = list(zip(tokens.tolist(), probabilities.tolist(), strict=True))
        paths = [decode_frames(*picture, self.ngram, search) for picture in pictures]
        texts = [sentence(names[word] for word in collapse(path)) for path in paths]
        elapsed = milliseconds_since(start) / len(encodings)

        captions = []
        for encoding, picture, path, text in zip(encodings, pictures, paths, texts, strict=True):
            frames = tuple(
                Frame(
                    names[token],
                    values[top.index(token)],
                    patch,
                    tuple(zip([names[i] for i in top], values, strict=True)),
                )
                for token, patch, top, values in zip(path, positions.tolist(), *picture, strict=True)
            )
            captions.append(Caption(text, _confidence(frames), encoding.timings(elapsed), frames, (elapsed,)))
        return captions

    def _word_by_word(self, search: Search, encodings: list[Encoding]) -> list[Caption]:
        read, step, config = self.twin.graph("read"), self.twin.graph("step"), self.twin.config
        start = time.perf_counter()
        beams, clock = search_words(read, step, stacked(encodings), config, search)
        results = [beam.result() for beam in beams]
        texts = [sentence(config.outputs[word] for word in words) for words, _ in results]
        elapsed = milliseconds_since(start) / len(encodings)
        passes = tuple((moment - start) * 1000 / len(encodings) for moment in clock)
        return [
            Caption(text, math.exp(logp), encoding.timings(elapsed), passes_ms=passes)
            for encoding, text, (_, logp) in zip(encodings, texts, results, strict=True)
        ]


def _with_beam(search: Search, beam: int | None) -> Search:
    return search if beam is None else replace(search, beam=beam)


def _confidence(frames: tuple[Frame, ...]) -> float:
    """The geometric mean of the words' probabilities, each in the frame where it is likeliest."""
    peaks: dict[str, float] = {}
    for frame in frames:
        if frame.token == SPECIAL[END]:
            break
        if frame.token not in SPECIAL:
            peaks[frame.token] = max(peaks.get(frame.token, 0.0), frame.probability)
    return math.prod(peaks.values()) ** (1 / len(peaks)) if peaks else 0.0
