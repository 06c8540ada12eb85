"""The Classify tab."""

from html import escape
from itertools import islice

from nar.classifier import NONE_OF_THESE
from nar.config import NO_BACKBONE, Config
from nar.page.draw.parts import arithmetic, ms, patch_grid, probability_bars, rate_row, speed_up, step, time_bars
from nar.results import Classification

BARS, NAMED_CLASSES = 11, 40


def classify_view(result: Classification, config: Config, ds_rate: float, tiny: str) -> str:
    classes = [name for name in config.outputs if name != NONE_OF_THESE]
    rest = (
        "Anything else should get “none of these”."
        if NONE_OF_THESE in config.outputs
        else "It picks one of them whatever the picture shows."
    )
    names = escape(", ".join(classes[:NAMED_CLASSES])) + ", ..." * (len(classes) > NAMED_CLASSES)
    headline = (
        f'<div class="headline"><p class="answer">{escape(result.label)}</p><small>{result.probability:.0%} sure. '
        f"Encoder {ms(result.timings.encoder_ms)}, decoder {ms(result.timings.decoder_ms)}.</small></div>"
    )
    seen = patch_grid(config, result.patches, numbered=True, picture=tiny if config.backbone == NO_BACKBONE else "")
    seen += (
        arithmetic(config.tokens, ds_rate, len(result.patches))
        if result.patches
        else "<p>No decoder, so no queries: every layer works on every token.</p>"
    )
    seen += f"<p>This model sees {config.size} &times; {config.size} pixels.</p>"
    bars = f'<p class="known">It knows only {len(classes)} classes: {names}. {rest}</p>' + probability_bars(
        islice(result.probabilities.items(), BARS), result.label
    )
    return f'{headline}<div class="method">{step(1, "Patches become queries", seen, "queries")}{step(2, "Their mean gives the class", bars, "classes")}</div>'


def twins_view(racers: dict[str, Classification], config: Config, tiny: str) -> str:
    ours, twin = racers.values()
    answers = "".join(
        f"<p>{escape(name)}: <b>{escape(r.label)}</b> ({r.probability:.0%})</p>" for name, r in racers.items()
    )
    totals = (r.timings.encoder_ms + r.timings.decoder_ms for r in (ours, twin))
    body = (
        f'<div class="columns"><div class="tiny">{patch_grid(config, ours.patches, picture=tiny)}<div><p>Trained from scratch, the small ViT really sees these '
        f"{config.size} &times; {config.size} pixels. Its twin has as many layers, all in the encoder.</p>{answers}</div></div>"
        f'<div>{time_bars({name: r.timings for name, r in racers.items()})}<p class="verdict">On this one picture the small ViT is {speed_up(*totals)}.</p></div></div>'
    )
    return step(3, "The small ViT against its twin", body, "race")


def class_rates_view(results: dict[float, Classification], config: Config) -> str:
    rows = "".join(
        rate_row(
            config, rate, r.patches, probability_bars(islice(r.probabilities.items(), 2), r.label), r.timings.decoder_ms
        )
        for rate, r in results.items()
    )
    return step(4, "Compare rates", rows, "rates") if results else ""
