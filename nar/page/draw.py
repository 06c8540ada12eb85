"""Drawing: pure functions from results to HTML and SVG.

The functions are the macros in `templates/`, which escape every word and name. Here is the arithmetic they need.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader
from PIL import Image

from nar.classifier import NONE_OF_THESE
from nar.config import NO_BACKBONE, Config
from nar.decoding.vocabulary import BLANK, END, SPECIAL, split_words
from nar.pictures import data_url
from nar.results import Frame

TEMPLATES = Path(__file__).parent / "templates"
SYMBOLS = {SPECIAL[BLANK]: "ε", SPECIAL[END]: "■"}


def draw(view: str, *arguments: object) -> str:
    """`draw("caption.main", run, config)` calls the macro `main` in `caption.html`."""
    file, macro = view.split(".")
    return str(getattr(ENVIRONMENT.get_template(f"{file}.html").module, macro)(*arguments))


@dataclass(frozen=True)
class Run:
    """Neighbouring frames with one token, which CTC merges."""

    indices: list[int]
    symbol: str
    word: str  # What it adds to the caption, if anything.
    after_end: bool


def runs(frames: Sequence[Frame]) -> list[Run]:
    found, ended = [], False
    for token, indices in groupby(range(len(frames)), key=lambda i: frames[i].token):
        found.append(Run(list(indices), SYMBOLS.get(token, token), "" if ended or token in SYMBOLS else token, ended))
        ended = ended or token == SPECIAL[END]
    return found


def telling_frame(frames: Sequence[Frame]) -> int:
    """The frame to show before the visitor picks one: a long word near the start is usually the subject."""
    return max(runs(frames), key=lambda run: len(run.word) / (run.indices[0] / len(frames) + 0.2)).indices[0]


def cells(config: Config, patches: Sequence[int]) -> list[tuple[int, int, int, int]]:
    """The query's number, token, row and column, for each token that is a patch of the picture."""
    first = config.tokens - config.grid**2
    return [(i, patch, *divmod(patch - first, config.grid)) for i, patch in enumerate(patches, 1) if patch >= first]


def veil(attention: np.ndarray, side: int) -> str | None:
    """A black PNG, a pixel a patch, that is clear where the attention is high. The browser smooths it."""
    if not side:
        return None
    pixels = np.zeros((side, side, 2), np.uint8)
    pixels[..., 1] = 225 * (1 - (attention / attention.max()).reshape(side, side) ** 0.55)
    return data_url(Image.fromarray(pixels), side, "PNG")


def compared(*texts: str) -> list[list[tuple[str, bool]]]:
    """The words of two captions, each with whether the other caption has it in the same place."""
    a, b = map(split_words, texts)
    blocks = SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks()
    return [
        [(word, any(0 <= i - block[side] < block.size for block in blocks)) for i, word in enumerate(words)]
        for side, words in enumerate((a, b))
    ]


ENVIRONMENT = Environment(loader=FileSystemLoader(TEMPLATES), autoescape=True, trim_blocks=True, lstrip_blocks=True)
ENVIRONMENT.globals |= {function.__name__: function for function in (runs, telling_frame, cells, veil, compared)}
ENVIRONMENT.globals |= {"NONE_OF_THESE": NONE_OF_THESE, "NO_BACKBONE": NO_BACKBONE}
ENVIRONMENT.filters |= {
    "ms": lambda value: f"{value:.{2 if value < 10 else 1}f}\N{NO-BREAK SPACE}ms",
    "percent": lambda value, digits=0: f"{value:.{digits}%}",
    "short": lambda value: f"{value:g}",
    "of": lambda count, one, many="": f"{count} {one if count == 1 else many or one + 's'}",
}
