"""Plots of `evaluation.json` and `curves.json`. Each panel is drawn once, for PNG files and for the page."""

import io
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nar.files import atomic

Panels = dict[str, Callable[[Axes], None]]  # Title -> how to draw it.
BLUE, ORANGE, INK = "#3b82f6", "#e07b00", "#010203"  # The page replaces INK with its own text colour.
MARKERS = "os^vD<>PX*"
LABELLED_CLASSES = 25  # With more, names and counts no longer fit.
STYLE: Any = {
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), INK),
    **{"axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False, "legend.fontsize": 8.5},
    **{"font.size": 9.5, "svg.fonttype": "none", "text.parse_math": False},
}
SCORES = {"cider": "CIDEr-D", "accuracy": "accuracy (%)"}


def report_panels(report: dict[str, Any]) -> Panels:
    return sweep_panels(report) | (class_panels(report) if report["task"] == "classify" else {})


def sweep_panels(report: dict[str, Any]) -> Panels:
    score = "cider" if report["task"] == "caption" else "accuracy"
    return {
        "Quality against ds_rate": partial(_sweep, report, score, SCORES[score]),
        "Decoder time against ds_rate": partial(_sweep, report, "decoder_ms", "milliseconds"),
    }


def class_panels(report: dict[str, Any]) -> Panels:
    return {"t-SNE of the embeddings": partial(_tsne, report), "Confusion matrix": partial(_confusion, report)}


def curve_panels(curves: dict[str, list[dict[str, float]]]) -> Panels:
    panels: Panels = {f"Loss: {stage}": partial(_loss, points) for stage, points in curves.items()}
    return panels | {"Validation score in training": partial(_scores, curves)}


def save_png(panels: Panels, path: Path) -> None:
    columns = min(2, len(panels))
    rows = math.ceil(len(panels) / columns)
    with matplotlib.rc_context(STYLE), atomic(path) as partial_file:
        figure = Figure((5 * columns, 3.8 * rows), layout="constrained")
        for i, (title, draw) in enumerate(panels.items(), 1):
            draw(figure.add_subplot(rows, columns, i, title=title))
        figure.savefig(partial_file, dpi=110)


def to_svg(draw: Callable[[Axes], None]) -> str:
    with matplotlib.rc_context(STYLE):
        figure, text = Figure((4.6, 3.3), layout="constrained"), io.StringIO()
        draw(figure.add_subplot())
        figure.savefig(
            text, format="svg", transparent=True, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    return text.getvalue()[text.getvalue().index("<svg") :].replace(INK, "currentColor")


def _sweep(report: dict[str, Any], name: str, label: str, axes: Axes) -> None:
    rows = report["results"]
    swept = sorted(
        (row for row in rows if row["ds_rate"] and row.get("beam") == rows[0].get("beam")),
        key=lambda row: row["ds_rate"],
    )
    rates = [row["ds_rate"] for row in swept]
    axes.plot(rates, [row[name] for row in swept], "o-", color=BLUE, markersize=4, label="one pass")
    if swept and name in swept[0]["intervals"]:
        axes.fill_between(
            rates, *np.array([row["intervals"][name] for row in swept]).T, color=BLUE, alpha=0.15, linewidth=0
        )
    for row in (row for row in rows if not row["ds_rate"]):
        style, search = (":", "greedy") if row["beam"] == 1 else ("--", f"beam {row['beam']}")
        axes.axhline(row[name], linestyle=style, color=ORANGE, label=f"autoregressive, {search}")
    axes.set(xlabel="ds_rate", ylabel=label, xlim=(0, 1.02), ylim=(0 if name == "decoder_ms" else None, None))
    axes.legend()


def _loss(points: list[dict[str, float]], axes: Axes) -> None:
    for name, style, colour in (("train_loss", "-", BLUE), ("validation_loss", "--", ORANGE)):
        if name in points[0]:
            axes.plot(
                [p["epoch"] for p in points], [p[name] for p in points], style, color=colour, label=name.split("_")[0]
            )
    axes.set(xlabel="epoch", ylabel="loss" if "validation_loss" in points[0] else "minus the mean reward")
    axes.legend()


def _scores(curves: dict[str, list[dict[str, float]]], axes: Axes) -> None:
    start = 0.0
    for (stage, points), marker in zip(curves.items(), MARKERS, strict=False):
        name = next(name for name in SCORES if name in points[0])
        axes.plot(
            [start + p["epoch"] for p in points], [p[name] for p in points], marker=marker, markersize=4, label=stage
        )
        axes.set(xlabel="epoch", ylabel=SCORES[name])
        start += points[-1]["epoch"]
    axes.legend()


def _tsne(report: dict[str, Any], axes: Axes) -> None:
    points = np.array(report["tsne"]).reshape(-1, 3)
    labels = np.unique(points[:, 2]).astype(int)
    for i, label in enumerate(labels):
        x, y, _ = points[points[:, 2] == label].T
        axes.scatter(x, y, s=16, marker=MARKERS[(i + i // 10) % 10], label=report["classes"][label])
    axes.set(xticks=[], yticks=[])
    if 0 < len(labels) <= LABELLED_CLASSES:
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), handletextpad=0)


def _confusion(report: dict[str, Any], axes: Axes) -> None:
    counts, names = np.array(report["confusion"]), report["classes"]
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    axes.pcolormesh(*[np.arange(len(names))] * 2, shares, cmap="Blues", vmin=0, vmax=1)
    axes.invert_yaxis()
    axes.set(xlabel="answer", ylabel="truth")
    if len(names) <= LABELLED_CLASSES:
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right", fontsize=7.5)
        axes.set_yticks(range(len(names)), names, fontsize=7.5)
        for row, column in zip(*counts.nonzero(), strict=True):
            colour = "white" if shares[row, column] > 0.5 else "#222"
            axes.text(column, row, str(counts[row, column]), ha="center", va="center", fontsize=6.5, color=colour)
