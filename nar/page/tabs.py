"""The Caption, Classify and How it works tabs: their controls, and what each change redraws."""

from functools import cache
from typing import Any

import gradio as gr

from nar.checkpoint import CURVES, EVALUATION
from nar.files import read_json
from nar.model import Model
from nar.page import measure
from nar.page.draw.caption import caption_view, rates_view
from nar.page.draw.classify import class_rates_view, classify_view, twins_view
from nar.page.draw.measured import map_view, measured_view
from nar.page.draw.parts import notice
from nar.page.events import INTERNAL, TURNS, drawing, rate_slider
from nar.page.examples import ASSETS
from nar.page.measure import RACERS, Models, Seen
from nar.pictures import data_url

CAPTION_RATES, CLASS_RATES = (0.04, 0.08, 0.12, 0.2, 0.5, 1.0), (0.02, 0.04, 0.08, 0.25, 0.5, 1.0)
NO_PICTURE = notice("Upload a picture, or pick an example.")


def in_range(ds_rate: float | None) -> float:
    """The slider's number box passes on whatever is being typed."""
    return min(max(ds_rate or 0, 0.01), 1)


class CaptionTab:
    def __init__(self, models: Models, seen: gr.State) -> None:
        self.model = models.captioner
        with gr.Row():
            rate = rate_slider(self.model.config.ds_rate, "ds-rate")
            search = gr.Checkbox(True, label="Search", info="Off: each frame's likeliest token", scale=1, min_width=130)
            beam = gr.Radio(
                [("Greedy", 1), ("Beam 3", 3)], value=1, label="Word-by-word baseline", scale=2, min_width=210
            )
        self.controls, self.views = [rate, search, beam], [drawing(name="caption"), drawing(name="caption-rates")]
        gr.on([rate.change, beam.change], self.draw_main, [seen, *self.controls], self.views[0], **INTERNAL, **TURNS)
        search.change(self.draw, [seen, *self.controls], self.views, **INTERNAL, **TURNS)

    def draw_main(self, seen: Seen | None, ds_rate: float, search: bool, beam: int) -> str:
        return (
            caption_view(measure.race(self.model, seen, in_range(ds_rate), search, beam), self.model.config)
            if seen
            else NO_PICTURE
        )

    def draw(self, seen: Seen | None, ds_rate: float, search: bool, beam: int) -> tuple[str, str]:
        if not seen:
            return NO_PICTURE, ""
        captions = {rate: measure.one_pass(self.model, seen, rate, search) for rate in CAPTION_RATES}
        return self.draw_main(seen, ds_rate, search, beam), rates_view(captions, self.model.config)


class ClassifyTab:
    def __init__(self, models: Models, seen: gr.State, tab: gr.Tab) -> None:
        self.models = models.classifiers
        default = next(iter(self.models))
        with gr.Row():
            rate = rate_slider(self.models[default].config.ds_rate, "class-rate")
            choice = gr.Radio(list(self.models), value=default, label="Model", scale=3, min_width=300)
        self.controls, self.views = [rate, choice], [drawing(name="classify"), drawing(name="class-rates")]
        rate.change(self.draw_main, [seen, *self.controls], self.views[0], **INTERNAL, **TURNS)
        choice.change(self.draw, [seen, *self.controls], self.views, **INTERNAL, **TURNS)
        draw_map = cache(lambda name: map_view(_stored(self.models[name], EVALUATION)))
        gr.on(
            [tab.select, choice.change],
            lambda name: draw_map(name),
            choice,
            drawing(name="class-map"),
            **INTERNAL,
            **TURNS,
        )

    def draw_main(self, seen: Seen | None, ds_rate: float, name: str) -> str:
        if not seen:
            return NO_PICTURE
        ds_rate, tiny = in_range(ds_rate), data_url(seen.tiny, seen.tiny.width, "PNG")
        results = {key: measure.classify(self.models[key], seen, ds_rate) for key in dict.fromkeys((name, *RACERS))}
        race = twins_view({key: results[key] for key in RACERS}, self.models[RACERS[0]].config, tiny)
        return classify_view(results[name], self.models[name].config, ds_rate, tiny) + race

    def draw(self, seen: Seen | None, ds_rate: float, name: str) -> tuple[str, str]:
        model = self.models[name]
        results = {
            rate: measure.classify(model, seen, rate) for rate in CLASS_RATES if seen and model.config.model.layers
        }
        return self.draw_main(seen, ds_rate, name), class_rates_view(results, model.config)


def how_tab(models: Models, tab: gr.Tab) -> None:
    shown: dict[str, Model] = {"The captioner": models.captioner, "The small ViT": models.classifiers[RACERS[0]]}

    @cache
    def plots() -> str:
        return "".join(
            measured_view(title, _stored(model, EVALUATION), _stored(model, CURVES)) for title, model in shown.items()
        )

    drawing((ASSETS / "how.html").read_text(encoding="utf-8"))
    tab.select(lambda: plots(), None, drawing(name="plots"), **INTERNAL, **TURNS)


def _stored(model: Model, name: str) -> Any:
    return read_json(model.folder / name) if (model.folder / name).exists() else None
