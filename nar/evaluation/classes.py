"""Scoring a classifier: accuracy and calibration over a sweep of `ds_rate`, its confusions, and a t-SNE map."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nar.classifier import NONE_OF_THESE, Classifier
from nar.data.examples import Example
from nar.data.problems import Problems
from nar.errors import DataError
from nar.evaluation.common import Evaluation, encoded, machine, median, rates_with_default
from nar.evaluation.statistics import calibration_error, with_interval

SWEEP = (0.02, 0.05, 0.1, 0.25, 0.5, 1.0)
MAP_PICTURES = 200


def evaluate_classifier(
    model: Classifier, examples: Sequence[Example], problems: Problems, rates: Sequence[float] | None
) -> Evaluation:
    ids = {name.casefold(): i for i, name in enumerate(model.classes)}
    if unknown := sorted({label for example in examples if (label := example.label or "").casefold() not in ids}):
        raise DataError(
            f"the model does not know the classes {', '.join(unknown[:10])}; it has {', '.join(model.classes[:20])}"
        )
    rates = rates_with_default(model, (SWEEP if rates is None else rates) if model.config.model.layers else ())
    mapped = set(np.random.default_rng(0).permutation(len(examples))[:MAP_PICTURES].tolist())
    kept, answers, encoder_ms, embeddings = [], [], [], {}
    for i, (example, encoding) in enumerate(encoded(model, examples, problems)):
        results = [model.classify(encoding, rate) for rate in (rates[0], *rates)][1:]  # The first run warms up.
        kept.append(example)
        encoder_ms.append(encoding.encoder_ms)
        answers.append([(ids[r.label.casefold()], r.probability, r.timings.decoder_ms) for r in results])
        if i in mapped:
            embeddings[i] = results[0].embedding

    truth = np.array([ids[(example.label or "").casefold()] for example in kept])
    guesses, confidences, times = np.array(answers).transpose(2, 1, 0)
    rows = []
    for rate, guess, confidence, time in zip(rates, guesses, confidences, times, strict=True):
        accuracy, interval = with_interval(100.0 * (guess == truth))
        rows.append({
            "ds_rate": rate,
            "queries": len(model.positions(rate)) if model.config.model.layers else None,
            "accuracy": accuracy,
            "intervals": {"accuracy": interval},
            "calibration_error": calibration_error(confidence, guess == truth),
            "none_of_these": round(100 * float(np.mean(guess == ids.get(NONE_OF_THESE, -1))), 2),
            "decoder_ms": median(time),
        })  # fmt: skip
    confusion = np.zeros((len(model.classes),) * 2, int)
    np.add.at(confusion, (truth, guesses[0].astype(int)), 1)
    report = {
        "task": "classify",
        "pictures": len(kept),
        "machine": machine(model.device),
        "encoder_ms": median(encoder_ms),
        "results": rows,
        "classes": list(model.classes),
        "confusion": confusion.tolist(),
        "tsne": _map(np.array(list(embeddings.values())), truth[list(embeddings)]),
    }
    shown = [{"answer": f"{model.classes[int(i)]} ({p:.0%})"} for i, p in zip(guesses[0], confidences[0], strict=True)]
    return Evaluation(report, kept, shown)


def _map(embeddings: np.ndarray, labels: np.ndarray) -> list[list[Any]]:
    """[x, y, class id] for each picture."""
    from sklearn.manifold import TSNE

    if len(embeddings) < 4:
        return []
    points = TSNE(perplexity=min(30, (len(embeddings) - 1) / 3), init="random", random_state=0).fit_transform(
        embeddings
    )
    return [[round(x, 2), round(y, 2), label] for (x, y), label in zip(points.tolist(), labels.tolist(), strict=True)]
