"""What every tab's wiring shares."""

from collections.abc import Callable
from functools import wraps
from html import escape
from typing import Any

import gradio as gr

from nar.errors import NarError

# Handlers that run a model take turns, so that visitors do not spoil each other's timings.
TURNS: dict[str, Any] = {"concurrency_id": "models", "concurrency_limit": 1}
INTERNAL: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden", "trigger_mode": "always_last"}


def drawing(value: str = "", name: str | None = None) -> gr.HTML:
    return gr.HTML(value, elem_id=name, elem_classes="nar", apply_default_css=False, js_on_load=None)


def rate_slider(default: float, name: str) -> gr.Slider:
    return gr.Slider(
        0.01,
        1,
        default,
        step=0.01,
        label="ds_rate",
        info="The share of the encoder's tokens that become queries",
        elem_id=name,
        scale=3,
        min_width=280,
    )


def give_paths(component: Any) -> None:
    """Hand uploads to the handler as paths, untouched.

    Gradio would open a picture itself, and fail on a bad one with no message; for each file it would leave an
    empty one that is never deleted.
    """

    def paths(payload: Any) -> Any:
        if payload is None:
            return None
        return payload.path if hasattr(payload, "path") else [file.path for file in payload]

    component.preprocess = paths


def with_clear_errors(handler: Callable[..., Any]) -> Callable[..., Any]:
    """Gradio hides the text of every error but its own."""

    @wraps(handler)
    def wrapped(*arguments: Any) -> Any:
        try:
            return handler(*arguments)
        except NarError as error:
            raise gr.Error(escape(str(error), quote=False), print_exception=False) from error

    return wrapped
