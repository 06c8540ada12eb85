"""What evaluating a captioner and a classifier share."""

import platform
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from tqdm import tqdm

from nar.data.examples import Example
from nar.data.problems import Problems
from nar.errors import DataError, PictureError
from nar.model import Model
from nar.parallel import cores
from nar.results import Encoding


@dataclass(frozen=True)
class Evaluation:
    report: dict[str, Any]  # What `--format json` prints. Its first row is the model at its defaults.
    examples: list[Example]
    answers: list[dict[str, str]]  # For each picture: column heading -> text, for the sheet.


def encoded(model: Model, examples: Sequence[Example], problems: Problems) -> Iterator[tuple[Example, Encoding]]:
    """One picture at a time, as it is served, so that the times are true."""
    readable = 0
    for example in tqdm(examples, "Evaluating", unit="picture"):
        try:
            yield example, model.encode(example.source())
            readable += 1
        except PictureError as error:
            problems.add("unreadable pictures", f"{example.name} ({error})")
    if not readable:
        raise DataError("; ".join(["no picture can be read", *problems.lines()]))


def rates_with_default(model: Model, rates: Iterable[float]) -> list[float]:
    rates = list(dict.fromkeys([model.config.ds_rate, *rates]))
    for rate in rates:
        model.positions(rate)  # A bad rate is refused before any work.
    return rates


def median(values: Iterable[float]) -> float:
    return round(float(np.median(list(values))), 3)


def machine(device: str) -> str:
    return f"{platform.machine()}, {cores()} core{'s' * (cores() > 1)}, {device}"
