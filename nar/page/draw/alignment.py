"""The CTC alignment: frames, merged repeats and words as three aligned rows, and one frame in detail."""

from collections.abc import Sequence
from html import escape
from itertools import groupby

import numpy as np
from PIL import Image

from nar.config import Config
from nar.decoding.vocabulary import BLANK, END, SPECIAL
from nar.page.draw.parts import patch_grid, probability_bars
from nar.pictures import data_url
from nar.results import Frame

SYMBOLS = {SPECIAL[BLANK]: "&epsilon;", SPECIAL[END]: "&#9632;"}
LEGEND = (
    '<p class="legend"><span><b>&epsilon;</b> blank</span><span><b>&#9632;</b> end</span><span>darker: more confident</span>'
    '<span><b class="star">*</b> the search overruled the likeliest token</span></p>'
)


def symbol(token: str) -> str:
    return SYMBOLS.get(token) or escape(token)


def three_rows(frames: Sequence[Frame], config: Config, attention: np.ndarray) -> str:
    """A run of equal frames is one column, so the rows stay aligned when they wrap."""
    shown = max(range(len(frames)), key=lambda i: (frames[i].token not in SPECIAL) * len(frames[i].token) / (i + 4))
    details = [detail(i, frame, config, attention[i]) for i, frame in enumerate(frames)]
    columns, ended = [], False
    for token, run in groupby(range(len(frames)), key=lambda i: frames[i].token):
        cells = "".join(_frame(i, frames[i], details[i], i == shown) for i in run)
        word = "" if ended or token in SYMBOLS else escape(token)
        columns.append(
            f'<div class="run{" after" * ended}"><div class="raw">{cells}</div>'
            f'<div class="merged">{symbol(token)}</div><div class="word">{word}</div></div>'
        )
        ended = ended or token == SPECIAL[END]
    names = '<div class="run names"><div class="raw">frames</div><div class="merged">merge repeats</div><div>drop blanks</div></div>'
    return f'<div class="alignment">{names}{"".join(columns)}</div>{LEGEND}<div class="inspector" aria-live="polite">{details[shown]}</div>'


def one_row(frames: Sequence[Frame]) -> str:
    """The frames alone; a long run is written once, with its length."""
    cells = []
    for token, run in groupby(frames, key=lambda frame: frame.token):
        values = [frame.probability for frame in run]
        if len(values) > 2:
            cells.append(
                f'<span style="--p:{np.mean(values):.2f}">{symbol(token)}<small>&times;{len(values)}</small></span>'
            )
        else:
            cells += [f'<span style="--p:{value:.2f}">{symbol(token)}</span>' for value in values]
    return f'<div class="strip">{"".join(cells)}</div>'


def detail(index: int, frame: Frame, config: Config, attention: np.ndarray) -> str:
    source, heat = f"channel {frame.patch + 1}", ""
    if config.grid:
        row, column = divmod(frame.patch, config.grid)
        source = (
            f"the outlined patch (row {row + 1}, column {column + 1}); its attention goes where the picture is bright"
        )
        heat = f'<image width="{config.grid}" height="{config.grid}" href="{_veil(attention, config.grid)}"/>'
    overruled = f" The search chose <b>{escape(frame.token)}</b>, which makes a likelier sentence." * frame.overruled
    return (
        f"{patch_grid(config, [frame.patch], heat)}<div><p><b>Frame {index + 1}</b> started from {source}.{overruled}</p>"
        f"{probability_bars(frame.likeliest, frame.token)}</div>"
    )


def _frame(index: int, frame: Frame, details: str, shown: bool) -> str:
    label = escape(f"Frame {index + 1}: {frame.token}, {frame.probability:.0%}{', overruled' * frame.overruled}")
    return (
        f'<button type="button" class="frame{" overruled" * frame.overruled}{" shown" * shown}" data-patch="{frame.patch}" '
        f'style="--p:{frame.probability:.2f}" aria-label="{label}"><small>{index + 1}</small>{symbol(frame.token)}'
        f"<template>{details}</template></button>"
    )


def _veil(attention: np.ndarray, side: int) -> str:
    """A black PNG, a pixel a patch, that is clear where the attention is high. The browser smooths it."""
    veil = np.zeros((side, side, 2), np.uint8)
    veil[..., 1] = 225 * (1 - (attention / attention.max()).reshape(side, side) ** 0.8)
    return data_url(Image.fromarray(veil), side, "PNG")
