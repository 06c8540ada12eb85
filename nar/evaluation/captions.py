"""Scoring a captioner: both decoders, with and without search, and a sweep of `ds_rate`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nar.captioner import Captioner
from nar.config import AUTOREGRESSIVE, ONE_PASS
from nar.data.examples import Example
from nar.data.problems import Problems
from nar.decoding.vocabulary import split_words
from nar.evaluation.common import Evaluation, encoded, machine, median, rates_with_default
from nar.evaluation.fluency import has_repeated_phrase, is_broken
from nar.evaluation.metrics import Cider, bleu, bleu_counts, rouge_l
from nar.evaluation.statistics import rank_correlation, with_interval
from nar.results import Caption

SWEEP = (0.04, 0.08, 0.12, 0.16, 0.2, 0.3, 0.5, 0.75, 1.0)


class Scorer:
    """Holds the pictures' references, to score any captioner's texts for them."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.references = [[split_words(text) for text in example.captions] for example in examples]
        self.cider = Cider(self.references)

    def each(self, texts: Sequence[str]) -> np.ndarray:
        return self.cider.each([split_words(text) for text in texts], self.references)

    def scores(self, texts: Sequence[str]) -> dict[str, Any]:
        captions = [split_words(text) for text in texts]
        pairs = list(zip(captions, self.references, strict=True))
        counts = np.array([bleu_counts(*pair) for pair in pairs])
        figures = {
            "cider": with_interval(self.each(texts)),
            **{f"bleu_{n + 1}": with_interval(counts, lambda rows, n=n: bleu(rows.sum(0))[n]) for n in range(4)},  # type: ignore[misc]
            "rouge_l": with_interval(np.array([rouge_l(*pair) for pair in pairs])),
            "broken": with_interval(100.0 * np.array([is_broken(words) for words in captions])),
            "repeats": with_interval(100.0 * np.array([has_repeated_phrase(words) for words in captions])),
            "words": with_interval(np.array([len(words) for words in captions])),
        }
        return {
            **{name: value for name, (value, _) in figures.items()},
            "distinct": round(100 * len(set(texts)) / len(texts), 2),
            "intervals": {name: interval for name, (_, interval) in figures.items()},
        }


def evaluate_captioner(
    model: Captioner, examples: Sequence[Example], problems: Problems, rates: Sequence[float] | None
) -> Evaluation:
    settings = _settings(model, SWEEP if rates is None else rates)
    kept: list[Example] = []
    results: list[list[Caption]] = [[] for _ in settings]
    for example, encoding in encoded(model, examples, problems):
        kept.append(example)
        for i, (setting, captions) in enumerate(zip(settings, results, strict=True)):
            if i == 0 or setting["decoder"] != settings[i - 1]["decoder"]:
                model.caption(encoding, **setting)  # Warms the processor's cache, so that all rows are timed alike.
            captions.append(replace(model.caption(encoding, **setting), frames=()))

    scorer, rows = Scorer(kept), []
    for setting, captions in zip(settings, results, strict=True):
        texts = [caption.text for caption in captions]
        queries = len(model.positions(setting["ds_rate"])) if setting["ds_rate"] else None
        tracking = rank_correlation(np.array([caption.confidence for caption in captions]), scorer.each(texts))
        time = median(caption.timings.decoder_ms for caption in captions)
        rows.append(
            {
                **setting,
                "queries": queries,
                **scorer.scores(texts),
                "confidence_correlation": tracking,
                "decoder_ms": time,
            }
        )
    report = {
        "task": "caption",
        "pictures": len(kept),
        "machine": machine(model.device),
        "encoder_ms": median(caption.timings.encoder_ms for caption in results[0]),
        "results": rows,
    }
    shown = {setting["decoder"]: captions for setting, captions in reversed(list(zip(settings, results, strict=True)))}
    answers = [{decoder: shown[decoder][i].text for decoder in sorted(shown, reverse=True)} for i in range(len(kept))]
    return Evaluation(report, kept, answers)


def _settings(model: Captioner, rates: Sequence[float]) -> list[dict[str, Any]]:
    """Each decoder with its search and without, then the other rates."""
    default, *others = rates_with_default(model, rates)
    rows: list[tuple[str, int, float | None]] = []
    if model.has_twin:
        rows += [(AUTOREGRESSIVE, model.twin.config.search.beam, None), (AUTOREGRESSIVE, 1, None)]
    if model.config.decoder == ONE_PASS:
        beam = model.config.search.beam
        rows = [(ONE_PASS, beam, default), (ONE_PASS, 1, default), *rows, *((ONE_PASS, beam, rate) for rate in others)]
    return [dict(zip(("decoder", "beam", "ds_rate"), row, strict=True)) for row in dict.fromkeys(rows)]
