"""Recipes: short TOML files whose settings, with `--set` overrides, fill the dataclasses here."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli

from nar.backbones import BACKBONES
from nar.config import NO_BACKBONE, Architecture, Search
from nar.errors import OptionError
from nar.files import shipped
from nar.settings import nearest, one_of, updated, within


@dataclass(frozen=True)
class Schedule:
    """One stage of training. A stage of 0 epochs is left out."""

    epochs: float = within(0.0, 0)
    min_steps: int = within(0, 0)  # A small data set gets more epochs, until it has this many steps.
    batch: int = within(128, 1)  # Over all processes.
    rate: float = within(2e-3, 0, 10)
    weight_decay: float = within(0.1, 0, 10)
    label_smoothing: float = within(0.0, 0, 0.9)
    # "muon" and "adamw" warm up, decay to zero and clip gradients. "sgd" does none of that, as published.
    optimiser: str = one_of("muon", "adamw", "sgd")


@dataclass(frozen=True)
class Recipe:
    task: str = one_of("caption", "classify")
    backbone: str = one_of(*BACKBONES, NO_BACKBONE)
    start_from: str = ""  # A captioner's weights to fine-tune. They bring their own backbone and sizes.
    small_data_recipe: str = ""  # Takes over below SMALL_DATA pictures, unless the model is overridden.
    seed: int = within(0, 0)
    precision: str = one_of("auto", "float32")  # "auto" is bfloat16 where the hardware has it.
    max_pictures: int = within(0, 0)  # Train on a seeded sample of this size; 0 takes all.
    validation_share: float = within(0.1, 0.001, 0.9)  # Cut from training if the data has no validation split...
    max_validation: int = within(1000, 1)  # ...up to this many pictures.
    ds_rate: float = within(0.2, 1e-6, 1)
    vary_rate: bool = True  # Draw the rate at random, so that one checkpoint serves them all.
    seen_tokens: int = within(40, 0)  # In training, cross-attention sees this many backbone tokens; 0 is all.
    model: Architecture = Architecture()

    min_word_count: int = within(4, 1)
    min_ngram_count: int = within(2, 1)
    word_dropout: float = within(0.1, 0, 0.9)  # The share of the teacher's input words hidden from it.
    samples: int = within(5, 2, 64)  # Captions drawn for each picture in the reward stage.
    blend_share: float = within(0.0, 0, 1)  # Of the student's batches: blends, which the teacher captions on the spot.
    teacher: Schedule = Schedule()
    reward: Schedule = Schedule()
    student: Schedule = Schedule()
    student_reward: Schedule = Schedule()
    search: Search = Search()
    tune_search: bool = True

    augment: bool = True  # Shift, flip, tint and mask pixels. Backbone features are not augmented.
    none_weight: float = within(1.0, 0, 100)  # Of "none of these" pictures in the loss. Lower it to decline less.
    classifier: Schedule = Schedule()


SMALL_DATA = 5000


def recipe_names() -> list[str]:
    return sorted(path.stem for path in shipped("train").glob("*.toml"))


def load_recipe(name: str, overrides: Sequence[str] = ()) -> Recipe:
    """`name` is a file or a shipped recipe. An override reads `section.setting=value`."""
    path = Path(name)
    if not path.is_file():
        if path.stem not in recipe_names() or path.parent.name not in ("", "train"):
            raise OptionError(f"no recipe {name}: did you mean {nearest(path.stem, recipe_names())}?")
        path = shipped("train") / f"{path.stem}.toml"
    try:
        table = tomli.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise OptionError(f"{path} is not a TOML file in UTF-8: {error}") from error
    for override in overrides:
        _apply(override, table)
    recipe = updated(Recipe(), table)
    stage = "student" if recipe.task == "caption" else "classifier"
    if not getattr(recipe, stage).epochs:
        raise OptionError(f"{stage}.epochs must be above 0")
    if recipe.task == "caption" and (recipe.backbone == NO_BACKBONE or not recipe.model.layers):
        raise OptionError("a captioner needs a backbone and at least one decoder layer")
    if recipe.task == "classify" and recipe.start_from:
        raise OptionError("start_from is for captioners: a classifier starts from the frozen backbone")
    return recipe


def recipe_for_data(recipe: Recipe, overrides: Sequence[str], pictures: int) -> Recipe:
    """Too few pictures cannot teach a language, so the shipped weights are fine-tuned instead."""
    own_model = any(override.strip().startswith(("model", "backbone", "start_from")) for override in overrides)
    if recipe.small_data_recipe and pictures < SMALL_DATA and not own_model:
        return load_recipe(recipe.small_data_recipe, overrides)
    return recipe


def _apply(override: str, table: dict[str, Any]) -> None:
    name, equals, text = (part.strip() for part in override.partition("="))
    if not equals:
        raise OptionError(f"--set takes NAME=VALUE, such as student.epochs=3, not {override!r}")
    *sections, setting = name.split(".")
    for section in sections:
        table = table.setdefault(section, {})
        if not isinstance(table, dict):
            raise OptionError(f"unknown setting {name}: {section} has no settings inside it")
    try:
        table[setting] = tomli.loads(f"value = {text}")["value"]
    except tomli.TOMLDecodeError:
        table[setting] = text  # Text needs no quotes on a command line.
