"""The Caption, Classify and How it works tabs: their controls, and what each change redraws."""

from functools import cache
from typing import Any

import gradio as gr

from nar.checkpoint import CURVES, EVALUATION
from nar.evaluation.plots import Panels, class_panels, curve_panels, sweep_panels, to_svg
from nar.files import read_json
from nar.model import Model
from nar.page import measure
from nar.page.draw import draw
from nar.page.events import INTERNAL, TURNS, drawing, rate_slider
from nar.page.measure import RACERS, Models, Seen
from nar.pictures import data_url

CAPTION_RATES, CLASS_RATES = (0.04, 0.08, 0.12, 0.2, 0.5, 1.0), (0.02, 0.04, 0.08, 0.25, 0.5, 1.0)


def in_range(ds_rate: float | None) -> float:
    """The slider's number box passes on whatever is being typed."""
    return min(max(ds_rate or 0, 0.01), 1)


class CaptionTab:
    def __init__(self, models: Models, seen: gr.State) -> None:
        self.model = models.captioner
        with gr.Row():
            rate = rate_slider(self.model.config.ds_rate, "ds-rate")
            search = gr.Checkbox(True, label="Search", info="Off: the likeliest tokens", scale=1, min_width=110)
            beam = gr.Radio([("Greedy", 1), ("Beam 3", 3)], value=1, label="Word-by-word baseline", min_width=270)
        self.controls: list[Any] = [rate, search, beam]
        self.views = [drawing(name="caption"), drawing(name="caption-rates")]
        gr.on([rate.change, beam.change], self.main, [seen, *self.controls], self.views[0], **INTERNAL, **TURNS)
        search.change(self.all, [seen, *self.controls], self.views, **INTERNAL, **TURNS)

    def main(self, seen: Seen | None, ds_rate: float, search: bool, beam: int) -> str:
        if not seen:
            return _no_picture()
        return draw("caption.main", measure.race(self.model, seen, in_range(ds_rate), search, beam), self.model.config)

    def all(self, seen: Seen | None, ds_rate: float, search: bool, beam: int) -> tuple[str, str]:
        if not seen:
            return _no_picture(), ""
        captions = measure.compare(self.model, seen, CAPTION_RATES, search)
        return self.main(seen, ds_rate, search, beam), draw("caption.rates", captions, self.model.config)


class ClassifyTab:
    def __init__(self, models: Models, seen: gr.State, tab: gr.Tab) -> None:
        self.models = models.classifiers
        default = next(iter(self.models))
        with gr.Row():
            rate = rate_slider(self.models[default].config.ds_rate, "class-rate")
            choice = gr.Radio(list(self.models), value=default, label="Model", scale=3, min_width=300)
        self.controls: list[Any] = [rate, choice]
        self.views = [drawing(name="classify"), drawing(name="class-rates")]
        rate.change(self.main, [seen, *self.controls], self.views[0], **INTERNAL, **TURNS)
        choice.change(self.all, [seen, *self.controls], self.views, **INTERNAL, **TURNS)

        @cache
        def class_map(name: str) -> str:
            report = _stored(self.models[name], EVALUATION)
            return _plots(5, "How it sorts other pictures", report, class_panels(report) if report else {})

        gr.on([tab.select, choice.change], class_map, choice, drawing(name="class-map"), **INTERNAL, **TURNS)

    def main(self, seen: Seen | None, ds_rate: float, name: str) -> str:
        if not seen:
            return _no_picture()
        ds_rate, tiny = in_range(ds_rate), data_url(seen.tiny, seen.tiny.width, "PNG")
        results = {key: measure.classify(self.models[key], seen, ds_rate) for key in dict.fromkeys((name, *RACERS))}
        race = draw("classify.twins", {key: results[key] for key in RACERS}, self.models[RACERS[0]].config, tiny)
        return draw("classify.main", results[name], self.models[name].config, ds_rate, tiny) + race

    def all(self, seen: Seen | None, ds_rate: float, name: str) -> tuple[str, str]:
        if not seen:
            return _no_picture(), ""
        model = self.models[name]
        results = {rate: measure.classify(model, seen, rate) for rate in CLASS_RATES if model.config.model.layers}
        return self.main(seen, ds_rate, name), draw("classify.rates", results, model.config)


def how_tab(models: Models, tab: gr.Tab) -> None:
    @cache
    def plots() -> str:
        views = []
        for title, model in (("The captioner", models.captioner), ("The small ViT", models.classifiers[RACERS[0]])):
            report, curves = _stored(model, EVALUATION), _stored(model, CURVES)
            panels = (sweep_panels(report) if report else {}) | (curve_panels(curves) if curves else {})
            views.append(_plots(None, title, report, panels))
        return "".join(views)

    drawing(draw("how.diagram"))
    tab.select(plots, None, drawing(name="plots"), **INTERNAL, **TURNS)


def _no_picture() -> str:
    return draw("parts.notice", "Upload a picture, or pick an example.")


def _plots(number: int | None, title: str, report: Any, panels: Panels) -> str:
    return draw("how.plots", number, title, report, {name: to_svg(panel) for name, panel in panels.items()})


def _stored(model: Model, name: str) -> Any:
    return read_json(model.folder / name) if (model.folder / name).exists() else None
