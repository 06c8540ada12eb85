"""`/caption` and `/classify`: a picture in, plain JSON out.

The answers have no "path" key: `gradio_client` would take them for files to download.
"""

from typing import Any

import gradio as gr

from nar.errors import PictureError
from nar.page.events import TURNS, give_paths, with_clear_errors
from nar.page.measure import Models


def add_api(models: Models) -> None:
    classifier = next(iter(models.classifiers.values()))

    def caption(
        image: str | None, ds_rate: float | None = None, decoder: str | None = None, beam: int | None = None
    ) -> dict[str, Any]:
        """Caption a picture. `decoder` is "one-pass" or "autoregressive"; `beam=1` turns the search off."""
        return models.captioner.caption(_sent(image), ds_rate, decoder, beam).to_json()

    def classify(image: str | None, ds_rate: float | None = None) -> dict[str, Any]:
        """Classify a picture."""
        result = classifier.classify(_sent(image), ds_rate)
        return {**result.to_json(), "probabilities": result.probabilities}

    with gr.Column(visible=False):
        image, rate, answer = gr.File(label="image"), gr.Number(None, label="ds_rate"), gr.JSON()
        give_paths(image)
        options = [gr.Textbox(None, label="decoder"), gr.Number(None, label="beam", precision=0)]
        for handler, inputs in ((caption, [image, rate, *options]), (classify, [image, rate])):
            gr.Button().click(with_clear_errors(handler), inputs, answer, api_name=handler.__name__, **TURNS)


def _sent(image: str | None) -> str:
    if not image:
        raise PictureError("no picture was sent")
    return image
