"""`nar train`, `nar evaluate` and `nar benchmark`."""

import json
import sys
from argparse import Namespace

from nar.checkpoint import find_weights, read_config
from nar.data.examples import Example
from nar.data.problems import Problems
from nar.errors import NoExamplesError
from nar.output.formats import printable


def train(options: Namespace) -> None:
    from nar.training.pipeline import train

    train(options.recipe, options.data, options.out, options.set, options.validation, options.pictures, options.device)


def evaluate(options: Namespace) -> None:
    from nar.data.splits import split_for_evaluation
    from nar.evaluation.report import evaluate, summary, write_report

    task, examples, problems = _read_for_task(options)
    chosen = split_for_evaluation(examples, options.split)
    if len(chosen) < len(examples):
        _say(f"Scoring the {chosen[0].split or 'train'} split: {len(chosen):,} of {len(examples):,} pictures.")
    problems.report(_say)
    evaluation = evaluate(task, options.weights, chosen, problems, options.ds_rate, options.device)
    problems.report(_say)
    print(json.dumps(evaluation.report) if options.format == "json" else summary(evaluation.report))
    if options.out:
        write_report(evaluation, options.out)


def benchmark(options: Namespace) -> None:
    from nar.cli.pictures import list_pictures
    from nar.evaluation.speed import benchmark, summary
    from nar.page.examples import EXAMPLES

    paths = list_pictures(options.paths) if options.paths else [str(path) for path in EXAMPLES]
    report = benchmark(paths, options.weights, options.device, options.float32)
    print(json.dumps(report) if options.format == "json" else summary(report))


def _read_for_task(options: Namespace) -> tuple[str, list[Example], Problems]:
    """The weights say what the task is. With none given, the data does."""
    from nar.data.read import read_examples

    errors = []
    for task in [read_config(find_weights(options.weights)).task] if options.weights else ["caption", "classify"]:
        problems = Problems()
        try:
            return task, read_examples(options.data, task, problems, options.pictures), problems
        except NoExamplesError as error:
            errors.append(error)
    raise errors[0]


def _say(message: str) -> None:
    print(printable(message), file=sys.stderr)
