"""The page's layout, its limits, and the server."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import gradio as gr

from nar.checkpoint import Weights
from nar.errors import PictureError
from nar.page.api import add_api
from nar.page.batch import CaptionFiles, batch_tab, caption_files
from nar.page.draw import draw
from nar.page.events import INTERNAL, TURNS, drawing, give_paths
from nar.page.examples import ASSETS, CREDITS, EXAMPLES
from nar.page.measure import Models, see
from nar.page.tabs import CaptionTab, ClassifyTab, how_tab
from nar.page.uploads import keep_sweeping
from nar.pictures import MAX_BYTES, data_url

QUEUE = 64
VISITORS = 300  # Each holds 0.4 MB of features. The longest idle is forgotten first.
DAY = 86_400  # With any `delete_cache`, Gradio deletes its files at shutdown. Until then, `uploads` does.


def build_page(models: Models) -> gr.Blocks:
    with gr.Blocks(
        title="nar: a caption in one pass",
        analytics_enabled=False,
        delete_cache=(DAY, DAY),
        fill_width=True,
    ) as page:
        seen = gr.State(None)
        drawing(draw("header.title"))
        style = drawing(name="picture-style")
        with gr.Row():
            with gr.Column(scale=1, min_width=262, elem_id="picker"):
                picture = _picker()
            with gr.Column(scale=30, min_width=340), gr.Tabs():
                with gr.Tab("Caption"):
                    captions = CaptionTab(models, seen)
                with gr.Tab("Classify") as tab:
                    classes = ClassifyTab(models, seen, tab)
                with gr.Tab("Batch"):
                    batch_tab(_batch_captioner(models))
                with gr.Tab("How it works") as tab:
                    how_tab(models, tab)

        def look(
            path: str | None, ds_rate: float, search: bool, beam: int, class_rate: float, classifier: str
        ) -> tuple[Any, ...]:
            try:
                now, image = see(models, path) if path else (None, None)
            except PictureError as error:
                message = draw("parts.notice", f"This file cannot be used: {error}. Try another.", "error")
                return None, "", message, "", message, ""
            background = draw("parts.picture_style", data_url(image, 512)) if image else ""
            return (
                now,
                background,
                *captions.all(now, ds_rate, search, beam),
                *classes.all(now, class_rate, classifier),
            )

        inputs = [picture, *captions.controls, *classes.controls]
        outputs = [seen, style, *captions.views, *classes.views]
        gr.on([page.load, picture.change], look, inputs, outputs, **INTERNAL, **TURNS)
        add_api(models)
    look(
        str(EXAMPLES[0]), models.captioner.config.ds_rate, True, 1, 0.1, next(iter(models.classifiers))
    )  # Opens every graph.
    return page.queue(max_size=QUEUE, api_open=False)


def launch_settings() -> dict[str, Any]:
    theme = gr.themes.Default(
        primary_hue="blue",
        neutral_hue="slate",
        font=["system-ui", "sans-serif"],
        font_mono=["ui-monospace", "monospace"],
    )
    return {
        "theme": theme,
        "css": (ASSETS / "page.css").read_text(encoding="utf-8"),
        "head": f"<script>{(ASSETS / 'page.js').read_text(encoding='utf-8')}</script>",
        "max_file_size": MAX_BYTES,
        "state_session_capacity": VISITORS,
        "enable_monitoring": False,
        "run_history": False,
        "footer_links": ["api"],
        "ssr_mode": False,
    }


def serve(
    weights: Sequence[Weights] = (), host: str | None = None, port: int | None = None, share: bool | None = None
) -> None:
    """What is not given comes from Gradio's environment variables, and by default is localhost only."""
    page = build_page(Models.load(weights))
    keep_sweeping(page)
    page.launch(server_name=host, server_port=port, share=share, **launch_settings())


def _picker() -> gr.Image:
    picture = gr.Image(
        str(EXAMPLES[0]),
        type="filepath",
        image_mode=None,
        sources=["upload", "clipboard", "webcam"],
        label="Your picture",
        height=240,
        buttons=[],
        elem_id="picture",
    )
    give_paths(picture)
    gr.Examples([str(path) for path in EXAMPLES], picture, cache_examples=False, api_visibility="private")
    drawing(draw("header.credits", CREDITS))
    return picture


def _batch_captioner(models: Models) -> CaptionFiles:
    if os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true"):
        from nar.page.zerogpu import caption_on_gpu

        return caption_on_gpu(models.captioner.folder)
    return partial(caption_files, models.captioner)
