"""`nar train`: read the data, compute the features, train, and evaluate what was trained."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nar.checkpoint import EVALUATION
from nar.config import NO_BACKBONE
from nar.data.examples import Example
from nar.data.problems import Problems
from nar.data.read import read_examples
from nar.data.splits import split_for_training
from nar.errors import DataError
from nar.runtime.backbone import shared_backbone
from nar.training.captioner import starting_point, train_captioner
from nar.training.features import FeatureCache
from nar.training.inputs import Inputs
from nar.training.recipe import load_recipe, recipe_for_data
from nar.training.run import Run
from nar.training.team import Team


def train(
    recipe_name: str,
    data: Sequence[Path],
    out: Path,
    overrides: Sequence[str] = (),
    validation: Sequence[Path] = (),
    pictures: Path | None = None,
    device: str = "cpu",
) -> None:
    recipe, problems = load_recipe(recipe_name, overrides), Problems()
    examples = read_examples(data, recipe.task, problems, pictures)
    if validation:
        examples += [replace(e, split="validation") for e in read_examples(validation, recipe.task, problems, pictures)]
    recipe = recipe_for_data(recipe, overrides, len(examples))
    if recipe.start_from:
        start = starting_point(recipe.start_from)[0].config
        recipe = replace(recipe, backbone=start.backbone, model=start.model)
    splits = split_for_training(examples, recipe.validation_share, recipe.max_validation, recipe.max_pictures, problems)
    run = Run(out, recipe, Team.join(device, recipe.precision))
    with run.claimed(_digest(splits)):
        if (out / EVALUATION).exists():
            run.say(f"{out} holds this run, finished.")
            return
        if recipe.start_from:
            run.say(f"Fine-tuning the weights '{recipe.start_from}'.")
        run.say(f"{len(splits[0]):,} pictures for training and {len(splits[1]):,} for validation.")
        problems.report(run.say)
        inputs = [_inputs(run, examples, problems) for examples in splits]
        problems.report(run.say)
        if recipe.task == "caption":
            train_captioner(run, *inputs)
        else:
            from nar.training.classifier import train_classifier

            train_classifier(run, *inputs)
        run.team.leave()
        if run.team.leads:
            from nar.training.card import finish

            finish(run, inputs[0].examples, inputs[1].examples, device)


def _inputs(run: Run, examples: list[Example], problems: Problems) -> Inputs:
    team, backbone = run.team, run.recipe.backbone
    device = "cpu" if team.device.type == "cpu" else str(team.device)
    cache = FeatureCache(None if backbone == NO_BACKBONE else shared_backbone(backbone, device))
    if team.size > 1:
        cache.fill(examples[team.share])
        team.wait()
    rows, unreadable = cache.fill(examples)
    for i, reason in unreadable.items():
        problems.add("unreadable pictures", f"{examples[i].name} ({reason})")
    if len(unreadable) == len(examples):
        raise DataError(f"no picture of a split can be read; {examples[0].name}: {unreadable[0]}")
    return Inputs([e for e, row in zip(examples, rows, strict=True) if row >= 0], cache.mapped(), rows[rows >= 0], team)


def _digest(splits: Sequence[list[Example]]) -> str:
    digest = hashlib.sha256()
    for examples in splits:
        for example in examples:
            digest.update(example.key + repr((example.captions, example.label)).encode())
        digest.update(b"|")
    return digest.hexdigest()
