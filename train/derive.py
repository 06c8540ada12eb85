"""Make the derived data sets that the shipped recipes use: `python train/derive.py DATA OUT`."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from photos import UNSEEN_SOURCES, labelled
from wide import filtered, wide_pictures

from nar.classifier import NONE_OF_THESE
from nar.data.examples import Example
from nar.data.problems import Problems
from nar.data.read import read_examples
from nar.files import atomic


def write(path: Path, examples: Sequence[Example]) -> None:
    def picture(example: Example) -> dict[str, object]:
        source = example.source()
        return {"bytes": source.read_bytes() if isinstance(source, Path) else source, "path": example.name}

    rows = [{"image": picture(e), "captions": list(e.captions), "label": e.label} for e in examples]
    with atomic(path) as partial:
        pq.write_table(pa.Table.from_pylist(rows), partial, row_group_size=1000)
    print(f"{path}: {len(rows):,} pictures, {sum(len(e.captions) for e in examples):,} captions", file=sys.stderr)


def derive_for_captioner(data: Path, out: Path) -> None:
    train, held = wide_pictures(data)
    write(out / "wide-test.parquet", held)
    write(out / "wide-train.parquet", filtered(train))


def derive_for_classifier(data: Path, out: Path) -> None:
    def read(pattern: str, task: str = "caption") -> list[Example]:
        return read_examples(sorted(data.glob(pattern)), task, Problems())

    train, held = wide_pictures(data)
    seen = [example for example in train if not example.name.startswith(UNSEEN_SOURCES)]
    coco, flickr = read("coco-train*.parquet"), read("flickr8k-train.parquet")
    # One caption often fails to name what is there, so "none of these" is taken from pictures with five.
    photos = labelled([e for e in coco if len(e.captions) < 5], 2000, 0)
    photos += labelled([e for e in coco if len(e.captions) >= 5], 2000, 4000)
    photos += labelled(flickr, 500, 1500) + labelled(seen, 500, 4000)
    write(out / "classes-train.parquet", photos + read("cifar10-train.parquet", "classify"))
    for split in ("validation", "test"):
        write(out / f"photos-{split}.parquet", labelled(read(f"coco-{split}.parquet"), 1000, 0))
        write(out / f"others-{split}.parquet", labelled(read(f"coco-{split}.parquet"), 0, 1000))
    unseen = [example for example in train + held if example.name.startswith(UNSEEN_SOURCES)]
    write(out / "unseen-test.parquet", [replace(example, label=NONE_OF_THESE, captions=()) for example in unseen])


if __name__ == "__main__":
    derive_for_captioner(*map(Path, sys.argv[1:]))
    derive_for_classifier(*map(Path, sys.argv[1:]))
