"""Turn the wide set's model-labelled captions into training data: plain in style, and true to their pictures."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from agreement import BACKBONE, agreement

from nar.data.examples import Example, content_key
from nar.data.problems import Problems
from nar.data.read import Reader
from nar.decoding.vocabulary import split_words
from nar.evaluation.fluency import is_faulty
from nar.runtime.backbone import shared_backbone
from nar.training.features import FeatureCache

HELD_BACK = 300
KEEP = 0.8  # The share of the captions that agree best with their pictures.
# The labelling model adds clauses that people leave out.
TAIL = re.compile(
    r",? (?:and )?there (?:is|are) .*|, (?:which|with|and|while|in|\w+ing|\w+ed)\b.*"
    r"| (?:that says|with the words?) .*|\. .*"
    r"|,? (?:is |are )?(?:in|on|at) the (?:\w+ ){1,3}of the (?:image|picture|photo).*"
    r"|,? (?:is |are )?in the (?:foreground|center|middle)\W*$"
)
FILLER = re.compile(r"\b(?:is|are) (?=\w+ing\b|on\b|in\b|placed\b|parked\b)|(?<=close up )(?:picture|image|view) ")
WORDY = re.compile(r"\"|\b(?:there|this|the image|the picture|we|i|objects?|items?|visible|seen|shown)\b")


def plain(caption: str) -> str | None:
    text = FILLER.sub("", TAIL.sub("", caption.lower().replace("close-up", "close up")))
    words = split_words(text)
    usable = 2 <= len(words) <= 16 and not (WORDY.search(text) or is_faulty(words))
    return " ".join(words) if usable else None


def wide_pictures(data: Path) -> tuple[list[Example], list[Example]]:
    """Those to train on and those held back, with their unfiltered captions."""
    lines = map(json.loads, (data / "wide-captions.jsonl").read_text(encoding="utf-8").splitlines())
    captions = {line["path"]: tuple(line["captions"]) for line in lines}
    pictures = Reader("caption", Problems(), None).read(data / "wide.parquet")
    examples = [replace(e, captions=captions[e.name], key=content_key(e)) for e in pictures if e.name in captions]
    held = set(sorted(example.key for example in examples)[:HELD_BACK])
    return [e for e in examples if e.key not in held], [e for e in examples if e.key in held]


def filtered(examples: list[Example]) -> list[Example]:
    cache = FeatureCache(shared_backbone(BACKBONE, "cpu"))
    rows, _ = cache.fill(examples)
    pairs = [(i, text) for i, e in enumerate(examples) for text in dict.fromkeys(map(plain, e.captions)) if text]
    scores = agreement([text for _, text in pairs], cache.mapped()[[rows[i] for i, _ in pairs], 0])
    kept: dict[int, list[str]] = {}
    for (i, text), good in zip(pairs, scores >= np.quantile(scores, 1 - KEEP), strict=True):
        if good:
            kept.setdefault(i, []).append(text)
    return [replace(examples[i], captions=tuple(texts)) for i, texts in kept.items()]
