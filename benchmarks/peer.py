"""nar against SmolVLM-256M: time and caption scores, in one run, on the same pictures.

python benchmarks/peer.py CAPTIONED_DATA... [--pictures 300]
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Sequence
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
            peer, batch = chosen = chosen or fastest_peer(paths)
            contenders: dict[str, tuple[Callable[[str], object], Callable[[Sequence[str]], list[str]]]] = {
                "nar": (ours.caption, lambda paths: [o.result.text for o in ours.caption_many(paths) if o.result]),
                f"SmolVLM, {peer.model.dtype}, batch {batch}": (
                    lambda path, peer=peer: peer_captions(peer, [path], 1),  # type: ignore[misc]
                    partial(peer_captions, peer, batch=batch),
                ),
            }
            for name, (one, many) in contenders.items():
                many(paths[:2]), one(paths[0])
                single = median(1000 * seconds(partial(one, path)) for path in paths[:15])
                start, texts = time.perf_counter(), many(paths)
                rate = round(len(paths) / (time.perf_counter() - start), 2)
                scores = Scorer(examples).scores(texts)
                quality = {key: scores[key] for key in ("cider", "bleu_4", "words")}
                rows.append(
                    {"data": data.stem, "model": name, "one picture, ms": single, "pictures/s": rate, **quality}
                )
    print(table(rows), machine("cpu"), sep="\n\n")


if __name__ == "__main__":
    main()
