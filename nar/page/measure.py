"""The model runs behind the page: each is repeated warm, and the run of median time is shown."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import TypeVar

import numpy as np
from PIL import Image

from nar.captioner import Captioner
from nar.checkpoint import Weights, find_weights, read_config, shipped_weights
from nar.classifier import Classifier
from nar.config import AUTOREGRESSIVE, ONE_PASS
from nar.decoding.vocabulary import END, SPECIAL, split_words
from nar.errors import OptionError
from nar.model import Model
from nar.pictures import load_picture, squeeze
from nar.results import Caption, Classification, Encoding

R = TypeVar("R", Caption, Classification)
T = TypeVar("T")
RUNS = 3
OWN = "Your classifier"
CLASSIFIERS = {"On the backbone": "classifier", "Small ViT": "vit", "Its encoder-only twin": "vit-twin"}
RACERS = ("Small ViT", "Its encoder-only twin")


@dataclass(frozen=True)
class Models:
    captioner: Captioner
    classifiers: dict[str, Classifier]  # The first is the default.

    @classmethod
    def load(cls, weights: Sequence[Weights]) -> "Models":
        own = {read_config(folder).task: folder for folder in map(find_weights, weights)}
        if len(own) < len(weights):
            raise OptionError("give at most one captioner and one classifier")
        captioner = Captioner.load(own.get("caption"))
        if captioner.config.decoder != ONE_PASS:
            raise OptionError(f"{captioner.folder} holds only an autoregressive model: give the folder above it")
        names = {OWN: own["classify"]} if "classify" in own else {}
        names |= {title: shipped_weights(name) for title, name in CLASSIFIERS.items()}
        return cls(captioner, {title: Classifier.load(name) for title, name in names.items()})

    @property
    def all(self) -> list[Captioner | Classifier]:
        return [self.captioner, *self.classifiers.values()]


@dataclass(frozen=True)
class Seen:
    """One visitor's picture, encoded once for each encoder."""

    encodings: dict[str, Encoding]
    tiny: Image.Image  # What the small ViT sees.

    def by(self, model: Model) -> Encoding:
        return self.encodings[model.encoder_name]


@dataclass(frozen=True)
class CaptionRun:
    ds_rate: float
    caption: Caption
    attention: np.ndarray
    twin: Caption | None
    twin_beam: int

    @property
    def squeezed(self) -> bool:
        """Are there too few frames for the twin's caption or, with no twin, to reach `<end>`?"""
        if self.twin:
            return len(self.caption.frames) <= len(split_words(self.twin.text))
        return all(frame.token != SPECIAL[END] for frame in self.caption.frames)


def see(models: Models, path: str) -> tuple[Seen, Image.Image]:
    picture, encodings = load_picture(path), {}
    for model in {model.encoder_name: model for model in models.all}.values():
        runs = [model.encode(picture) for _ in range(RUNS)]
        encodings[model.encoder_name] = middle(runs, attrgetter("encoder_ms"))
    size = models.classifiers[RACERS[0]].config.size
    return Seen(encodings, Image.fromarray(squeeze(picture, size))), picture


def middle(runs: Sequence[T], time: Callable[[T], float]) -> T:
    return sorted(runs, key=time)[len(runs) // 2]


def typical(*runs: Callable[[], R]) -> list[R]:
    """The runs take turns, so that a busy moment costs them alike. The first round only warms up."""
    results = zip(*[[run() for run in runs] for _ in range(1 + RUNS)][1:], strict=True)
    return [middle(own, attrgetter("timings.decoder_ms")) for own in results]


def one_pass(model: Captioner, seen: Seen, ds_rate: float, search: bool) -> Callable[[], Caption]:
    return partial(model.caption, seen.by(model), ds_rate, beam=None if search else 1)


def race(model: Captioner, seen: Seen, ds_rate: float, search: bool, twin_beam: int) -> CaptionRun:
    attention, runs = model.attention(seen.by(model), ds_rate), [one_pass(model, seen, ds_rate, search)]
    if model.has_twin:
        runs.append(partial(model.caption, seen.by(model), decoder=AUTOREGRESSIVE, beam=twin_beam))
    caption, *twin = typical(*runs)
    return CaptionRun(ds_rate, caption, attention, twin[0] if twin else None, twin_beam)


def compare(model: Captioner, seen: Seen, rates: Sequence[float], search: bool) -> dict[float, Caption]:
    return dict(zip(rates, typical(*(one_pass(model, seen, rate, search) for rate in rates)), strict=True))


def classify(model: Classifier, seen: Seen, ds_rate: float) -> Classification:
    return typical(partial(model.classify, seen.by(model), ds_rate))[0]
