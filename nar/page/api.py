"""`/caption` and `/classify`: a picture in, plain JSON out."""

import os
from typing import Any

import gradio as gr

from nar.errors import PictureError
from nar.page.events import TURNS, with_clear_errors
from nar.page.measure import Models


def add_api(models: Models) -> None:
    classifier = next(iter(models.classifiers.values()))

    def caption(
        image: str | None, ds_rate: float | None = None, decoder: str | None = None, beam: int | None = None
    ) -> dict[str, Any]:
        """Caption a picture. `decoder` is "one-pass" or "autoregressive"; `beam=1` turns the search off."""
        return {"path": _name(image), **models.captioner.caption(image or "", ds_rate, decoder, beam).to_json()}

    def classify(image: str | None, ds_rate: float | None = None) -> dict[str, Any]:
        """Classify a picture."""
        name, result = _name(image), classifier.classify(image or "", ds_rate)
        return {"path": name, **result.to_json(), "probabilities": result.probabilities}

    with gr.Column(visible=False):
        image, rate, answer = gr.File(label="image"), gr.Number(None, label="ds_rate"), gr.JSON()
        options = [gr.Textbox(None, label="decoder"), gr.Number(None, label="beam", precision=0)]
        for handler, inputs in ((caption, [image, rate, *options]), (classify, [image, rate])):
            gr.Button().click(with_clear_errors(handler), inputs, answer, api_name=handler.__name__, **TURNS)


def _name(image: str | None) -> str:
    if not image:
        raise PictureError("no picture was sent")
    return os.path.basename(image)
