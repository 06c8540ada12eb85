"""Training, validation and test splits. They are made by picture content, so no picture is in two."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from nar.data.examples import Example, content_key
from nar.data.problems import Problems
from nar.errors import DataError

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training", "restval"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def split_named_in(name: str) -> str | None:
    """`coco-train-0.parquet` -> "train", `captions_val2014.json` -> "validation"."""
    found = {SPLIT_NAMES[word] for word in re.findall(r"[a-z]+", name.lower()) if word in SPLIT_NAMES}
    return found.pop() if len(found) == 1 else None


def split_for_training(
    examples: Sequence[Example], share: float, max_validation: int, max_pictures: int, problems: Problems
) -> tuple[list[Example], list[Example]]:
    """Training and validation pictures. The test split is in neither."""
    splits: dict[str, dict[bytes, Example]] = {"test": {}, "validation": {}, "train": {}}
    for example in examples:
        key, split = content_key(example), splits[example.split or "train"]
        if twin := split.get(key):  # Two copies of one picture pool their captions.
            example = replace(twin, captions=tuple(dict.fromkeys(twin.captions + example.captions)))
        split[key] = replace(example, key=key)
    for name, others in (("validation", ("test",)), ("train", ("test", "validation"))):
        for key in [key for key in splits[name] if any(key in splits[other] for other in others)]:
            problems.add(f"{name} pictures that are also in a held-back split", splits[name].pop(key).name)

    train, validation = list(splits["train"].values()), list(splits["validation"].values())
    if not train:
        raise DataError(
            "the data has only validation or test pictures, going by its names: nar does not train on those"
        )
    if not validation:
        train, validation = _cut(train, min(share, max_validation / len(train)))
    if not validation:
        raise DataError("too few pictures: at least one must be held back for validation")
    return _sample(train, max_pictures or len(train)), _sample(validation, max_validation)


def _sample(examples: list[Example], count: int) -> list[Example]:
    """Hashes are as good as a shuffle. The order stays that of the files, which are fastest read in order."""
    chosen = set(sorted(example.key for example in examples)[:count])
    return [example for example in examples if example.key in chosen]


def _cut(examples: list[Example], share: float) -> tuple[list[Example], list[Example]]:
    """Hold back the same share of every class, and at least one picture of each that has two."""
    classes: dict[str | None, list[bytes]] = defaultdict(list)
    for example in examples:
        classes[example.label].append(example.key)
    held = {
        key for keys in classes.values() for key in sorted(keys)[: min(max(1, round(len(keys) * share)), len(keys) - 1)]
    }
    return [e for e in examples if e.key not in held], [e for e in examples if e.key in held]


def split_for_evaluation(examples: Sequence[Example], split: str | None) -> list[Example]:
    """The split that was asked for; by default test, or else validation, or else everything."""
    for name in [split] if split else ["test", "validation", "all"]:
        if chosen := [example for example in examples if name in ("all", example.split or "train")]:
            return chosen
    raise DataError(f"the data has no {split} split")
