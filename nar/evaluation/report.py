"""Evaluating any weights, and writing the outcome: a table, JSON, plots, a sheet of pictures, COCO results."""

from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any

from nar.captioner import Captioner
from nar.checkpoint import EVALUATION, Weights
from nar.classifier import Classifier
from nar.data.examples import Example
from nar.data.problems import Problems
from nar.evaluation.captions import evaluate_captioner
from nar.evaluation.classes import evaluate_classifier
from nar.evaluation.common import Evaluation
from nar.files import write_json, write_text
from nar.pictures import data_url, load_picture
from nar.tabulate import table

SHEET_PICTURES = 200
HEADINGS = {
    **{"decoder": "decoder", "beam": "beam", "ds_rate": "ds_rate", "queries": "queries", "cider": "CIDEr-D"},
    **{f"bleu_{n}": f"BLEU-{n}" for n in range(1, 5)},
    **{"rouge_l": "ROUGE-L", "broken": "broken %", "repeats": "repeats %", "words": "words", "distinct": "distinct %"},
    **{
        "accuracy": "accuracy %",
        "calibration_error": "ECE %",
        "none_of_these": "none of these %",
        "decoder_ms": "decoder ms",
    },
}
SHEET = """<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>nar evaluate</title>
<style>body{font:15px system-ui;display:grid;grid-template-columns:repeat(auto-fill,minmax(430px,1fr));gap:16px}
figure{display:flex;gap:12px;margin:0}img{width:160px;height:160px;object-fit:contain;flex:none}p{margin:0 0 4px}
small{color:#666}</style>"""


def evaluate(
    task: str,
    weights: Weights | None,
    examples: Sequence[Example],
    problems: Problems,
    rates: Sequence[float] | None,
    device: str,
) -> Evaluation:
    if task == "caption":
        return evaluate_captioner(Captioner.load(weights, device), examples, problems, rates)
    return evaluate_classifier(Classifier.load(weights, device), examples, problems, rates)


def summary(report: dict[str, Any]) -> str:
    def cell(row: dict[str, Any], name: str) -> Any:
        if name in ("cider", "accuracy"):
            return "{:.1f} ({:.1f} to {:.1f})".format(row[name], *row["intervals"][name])
        return (
            round(row[name], 2 if name in ("ds_rate", "decoder_ms") else 1)
            if isinstance(row[name], float)
            else row[name]
        )

    rows = [
        {heading: cell(row, name) for name, heading in HEADINGS.items() if name in row} for row in report["results"]
    ]
    facts = f"{report['pictures']:,} pictures; encoder {report['encoder_ms']:.1f} ms ({report['machine']})."
    return f"{table(rows)}\n\n{facts} Times are medians; brackets hold 95% bootstrap intervals."


def write_report(evaluation: Evaluation, folder: Path) -> None:
    from nar.evaluation.plots import report_panels, save_png

    save_png(report_panels(evaluation.report), folder / "evaluation.png")
    write_text(folder / "sheet.html", _sheet(evaluation))
    if evaluation.report["task"] == "caption":
        write_json(folder / "coco-results.json", _coco_results(evaluation))
    write_json(folder / EVALUATION, evaluation.report, indent=None)


def _sheet(evaluation: Evaluation) -> str:
    parts = [SHEET]
    for example, answers in list(zip(evaluation.examples, evaluation.answers, strict=True))[:SHEET_PICTURES]:
        lines = "".join(f"<p><small>{heading}</small> {escape(text)}</p>" for heading, text in answers.items())
        truth = escape(" / ".join(example.captions[:2]) or example.label or "")
        picture = f'<img alt="{escape(example.name)}" src="{data_url(load_picture(example.source()), 240)}">'
        parts.append(f"<figure>{picture}<figcaption>{lines}<small>{truth}</small></figcaption></figure>")
    return "\n".join(parts)


def _coco_results(evaluation: Evaluation) -> list[dict[str, Any]]:
    """The id is COCO's own, or the number in a name such as `COCO_val2014_000000391895.jpg`, or else the name."""
    results = []
    for example, answers in zip(evaluation.examples, evaluation.answers, strict=True):
        digits = Path(example.name).stem.rpartition("_")[2]
        fallback = int(digits) if digits.isdecimal() and len(digits) == 12 else example.name
        results.append(
            {
                "image_id": fallback if example.image_id is None else example.image_id,
                "caption": next(iter(answers.values())),
            }
        )
    return results
