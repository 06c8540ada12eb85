"""`nar benchmark`: each model and stage, side by side."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from tqdm import tqdm

from nar.captioner import Captioner
from nar.checkpoint import Weights, find_weights, read_config, shipped_weights
from nar.classifier import Classifier
from nar.config import AUTOREGRESSIVE, ONE_PASS
from nar.evaluation.common import machine, median
from nar.model import Model, milliseconds_since
from nar.runtime.graph import FLOAT_CPU
from nar.tabulate import table

RUNS, FOLDER = 48, 200
SHIPPED = ("captioner", "classifier", "vit", "vit-twin")
Contender = tuple[Model, Callable[[Any], Any]]


def benchmark(paths: Sequence[str], weights: Weights | None, device: str, float32: bool) -> dict[str, Any]:
    """The models take turns on each picture, so a busy moment costs them all alike."""
    contenders: dict[str, Contender] = {}
    folders = [find_weights(weights)] if weights else list(map(shipped_weights, SHIPPED))
    for folder in folders:
        contenders |= _contenders(folder, device)
    rows = _time(contenders, paths)
    rate = folder_rate(next(iter(contenders.values()))[0], paths)
    if float32:  # Last and alone: PyTorch's threads spin on after a call, which would slow the next model.
        name, contender = next(iter(_contenders(folders[0], FLOAT_CPU).items()))
        rows += _time({f"{name}, float32 PyTorch": contender}, paths)
    return {"machine": machine(device), "results": rows, "folder_pictures_per_second": round(rate, 1)}


def _time(contenders: dict[str, Contender], paths: Sequence[str]) -> list[dict[str, Any]]:
    times: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in contenders}
    for _, run in contenders.values():
        run(paths[0])
    for path in tqdm(islice(cycle(paths), RUNS), "Timing", RUNS, leave=False):
        for name, (model, run) in contenders.items():
            start = time.perf_counter()
            encoding = model.encode(path)
            figures = run(encoding).timings.to_json() | {"total_ms": milliseconds_since(start)}
            figures["warm_decoder_ms"] = median(run(encoding).timings.decoder_ms for _ in range(3))
            for stage, value in figures.items():
                times[name][stage].append(value)
    return [
        {"model": name, **{stage: median(values) for stage, values in stages.items()}} for name, stages in times.items()
    ]


def folder_rate(model: Any, paths: Sequence[Any], count: int = FOLDER) -> float:
    many = model.caption_many if isinstance(model, Captioner) else model.classify_many
    list(many([paths[0]] * 4))
    start = time.perf_counter()
    return sum(outcome.result is not None for outcome in many(islice(cycle(paths), count))) / (
        time.perf_counter() - start
    )


def summary(report: dict[str, Any]) -> str:
    return (
        f"{table(report['results'])}\n\nMedians of {RUNS} runs, file to answer ({report['machine']}). "
        "The decoder is timed straight after the encoder, and again warm.\n"
        f"A folder, with the first model: {report['folder_pictures_per_second']} pictures a second."
    )


def _contenders(weights: Path, device: str) -> dict[str, Contender]:
    if read_config(weights).task == "classify":
        classifier = Classifier.load(weights, device)
        return {weights.name: (classifier, classifier.classify)}
    model = Captioner.load(weights, device)
    variants: dict[str, dict[str, Any]] = {}
    if model.config.decoder == ONE_PASS:
        variants |= {"one-pass": {}, "one-pass, no search": {"beam": 1}}
    if model.has_twin:
        variants |= {
            f"{AUTOREGRESSIVE}, {name}": {"decoder": AUTOREGRESSIVE, "beam": beam}
            for name, beam in (("greedy", 1), ("beam 3", 3))
        }
    return {name: (model, partial(model.caption, **settings)) for name, settings in variants.items()}
