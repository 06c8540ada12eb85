"""nar against SmolVLM-256M: time and caption scores, in one run, on the same pictures.

python benchmarks/peer.py CAPTIONED_DATA... [--pictures 300]
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import torch

from nar import Captioner
from nar.data.problems import Problems
from nar.data.read import read_examples
from nar.evaluation.captions import Scorer
from nar.evaluation.common import machine, median
from nar.labeller import Labeller
from nar.pictures import load_picture
from nar.runtime.eager import has_bfloat16
from nar.tabulate import table

BATCHES = (1, 4, 12)
TURN, SINGLES = 60, 4  # In a turn, a model captions this many pictures as a folder, and a few of them one by one.


@dataclass
class Contender:
    name: str
    one: Callable[[str], object]
    many: Callable[[Sequence[str]], list[str]]
    texts: list[str] = field(default_factory=list)
    folder_seconds: float = 0.0
    single_ms: list[float] = field(default_factory=list)

    def take_turn(self, paths: Sequence[str]) -> None:
        self.folder_seconds += seconds(lambda: self.texts.extend(self.many(paths)))
        self.one(paths[-1])
        self.single_ms += [1000 * seconds(partial(self.one, path)) for path in paths[:SINGLES]]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def peer_captions(peer: Labeller, paths: Sequence[str], batch: int) -> list[str]:
    return [record["caption"] for record in peer.records(paths, batch)]


def fastest_peer(paths: Sequence[str]) -> tuple[Labeller, int]:
    """Try each dtype that the processor has, then each batch size."""
    dtypes = [torch.float32, torch.bfloat16] if has_bfloat16(torch.device("cpu")) else [torch.float32]
    peers = [Labeller(dtype=dtype) for dtype in dtypes]
    for peer in peers:
        peer_captions(peer, paths[:1], 1)
    peer = min(peers, key=lambda peer: seconds(partial(peer_captions, peer, paths[:3], 1)))
    return peer, min(BATCHES, key=lambda batch: seconds(partial(peer_captions, peer, paths[: max(BATCHES)], batch)))


def race(ours: Captioner, peer: Labeller, batch: int, paths: Sequence[str]) -> list[Contender]:
    """The models take turns, so that a busy minute costs them both."""
    contenders = [
        Contender("nar", ours.caption, lambda paths: [o.result.text for o in ours.caption_many(paths) if o.result]),
        Contender(
            f"SmolVLM, {peer.model.dtype}, batch {batch}",
            lambda path: peer_captions(peer, [path], 1),
            partial(peer_captions, peer, batch=batch),
        ),
    ]
    for contender in contenders:
        contender.many(paths[:2])
    for start in range(0, len(paths), TURN):
        for contender in contenders:
            contender.take_turn(paths[start : start + TURN])
    return contenders


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--pictures", type=int, default=300)
    options = parser.parse_args()
    ours, chosen, rows = Captioner.load(), None, []
    for data in options.data:
        examples = read_examples([data], "caption", Problems())[: options.pictures]
        with tempfile.TemporaryDirectory() as folder:
            paths = [f"{folder}/{i}.png" for i in range(len(examples))]
            for example, path in zip(examples, paths, strict=True):
                load_picture(example.source()).save(path)
            chosen = chosen or fastest_peer(paths)
            for contender in race(ours, *chosen, paths):
                scores = Scorer(examples).scores(contender.texts)
                rows.append({
                    "data": data.stem,
                    "model": contender.name,
                    "one picture, ms": median(contender.single_ms),
                    "pictures/s": round(len(paths) / contender.folder_seconds, 2),
                    **{key: scores[key] for key in ("cider", "bleu_4", "words")},
                })  # fmt: skip
    print(table(rows), machine("cpu"), sep="\n\n")


if __name__ == "__main__":
    main()
