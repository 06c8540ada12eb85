"""Plots of the files that `nar evaluate` and `nar train` write."""

from html import escape
from typing import Any

from nar.evaluation.plots import Panels, class_panels, curve_panels, report_panels, to_svg
from nar.page.draw.parts import step


def measured_view(title: str, report: dict[str, Any] | None, curves: dict[str, Any] | None) -> str:
    panels = (dict(list(report_panels(report).items())[:2]) if report else {}) | (
        curve_panels(curves) if curves else {}
    )
    return step(None, escape(title), _method(report) + _figures(panels), "measured") if panels else ""


def map_view(report: dict[str, Any] | None) -> str:
    return (
        step(5, "How it sorts other pictures", _method(report) + _figures(class_panels(report)), "measured")
        if report
        else ""
    )


def _method(report: dict[str, Any] | None) -> str:
    return (
        f"<p>Measured on {int(report['pictures']):,} held-back pictures ({escape(report['machine'])}).</p>"
        if report
        else ""
    )


def _figures(panels: Panels) -> str:
    figures = (
        f"<figure><figcaption>{escape(title)}</figcaption>{to_svg(draw)}</figure>" for title, draw in panels.items()
    )
    return f'<div class="plots">{"".join(figures)}</div>'
