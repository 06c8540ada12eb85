"""The plumbing round the backbone: folder rate, large photos, cold start and memory. Needs a POSIX system.

python benchmarks/folders.py [--large 10000]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from jpegs import write_photo

from nar import Captioner
from nar.evaluation.common import machine, median
from nar.evaluation.speed import folder_rate
from nar.parallel import cores, ordered_map
from nar.tabulate import table


def backbone_rate(model: Captioner, count: int = 200) -> float:
    graph, inputs = model.backbone.graph(alone=False), {"pixels": np.zeros((1, 160, 160, 3), np.uint8)}
    start = time.perf_counter()
    return sum(1 for _ in ordered_map(graph, [inputs] * count, cores())) / (time.perf_counter() - start)


def caption_ms(model: Captioner, path: Path) -> float:
    timings = [model.caption(path).timings for _ in range(15)]
    return median(t.load_ms + t.model_ms for t in timings)


def process(*arguments: object) -> tuple[float, float]:
    """A Python process's seconds, and its peak resident memory in MB."""
    start, peak = time.perf_counter(), 0
    child = psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while child.poll() is None:
        peak = max(peak, child.memory_info().rss)
        time.sleep(0.01)
    assert child.returncode == 0
    return time.perf_counter() - start, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", type=int, default=10_000, help="pictures in the larger folder")
    large, model, figures = parser.parse_args().large, Captioner.load(), {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        photos = [write_photo(folder / f"{i}.jpg", (640, 480), i) for i in range(8)]
        pairs = [(folder_rate(model, photos), backbone_rate(model)) for _ in range(3)]
        figures["folder of 640 px JPEGs, pictures/s"], figures["backbone alone, pictures/s"] = np.median(pairs, 0)
        figures["one 640 px JPEG, ms"] = caption_ms(model, photos[1])
        figures["one 12-megapixel JPEG, ms"] = caption_ms(model, write_photo(folder / "large.jpg", (4000, 3000)))
        for label, command in (
            ("nar caption", ("-m", "nar", "caption", photos[1])),
            ("import torch", ("-c", "import torch")),
        ):
            figures[f"cold {label}, s"] = median(process(*command)[0] for _ in range(5))
        for count in (large // 10, large):
            (folder / str(count)).mkdir()
            for i in range(count):
                os.link(photos[i % len(photos)], folder / str(count) / f"{i}.jpg")
            took, figures[f"{count} pictures, peak MB"] = process(
                "-m", "nar", "caption", folder / str(count), "--sidecar"
            )
            figures[f"{count} pictures, s"] = took
    print(
        table([{"measure": key, "value": f"{value:.2f}"} for key, value in figures.items()]), machine("cpu"), sep="\n\n"
    )


if __name__ == "__main__":
    main()
