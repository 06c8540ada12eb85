"""Pieces that several tabs use."""

from collections.abc import Iterable, Sequence
from html import escape

from nar.config import Config
from nar.results import Timings


def plural(count: int, one: str, many: str = "") -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"


def ms(value: float) -> str:
    return f"{value:.{2 if value < 10 else 1}f} ms"


def step(number: int | None, title: str, body: str, name: str) -> str:
    badge = f'<span class="number">{number}</span>' if number else ""
    return f'<section class="card {name}"><h2>{badge}{title}</h2>{body}</section>'


def notice(text: str, kind: str = "hint") -> str:
    return f'<p class="notice {kind}" role="{"alert" if kind == "error" else "note"}">{escape(text)}</p>'


def picture_style(url: str) -> str:
    """The picture is sent once, as a variable that every drawing of it uses."""
    return f'<style>:root{{--picture:url("{url}")}}</style>'


def patch_grid(
    config: Config, patches: Sequence[int], inside: str = "", numbered: bool = False, picture: str = ""
) -> str:
    """The picture, squeezed square as the encoder sees it, with the chosen patches outlined."""
    side, marks = config.grid, []
    for number, patch in enumerate(patches, 1):
        row, column = divmod(patch - (config.tokens - side * side), side or 1)
        if side and row >= 0:
            label = f'<text x="{column + 0.5}" y="{row + 0.66}">{number}</text>' if numbered else ""
            marks.append(
                f'<g class="query" data-patch="{patch}"><rect x="{column + 0.06}" y="{row + 0.06}" width=".88" height=".88" rx=".1"/>{label}</g>'
            )
    lines = "".join(f"M{i} 0V{side}M0 {i}H{side}" for i in range(1, side))
    style = f' style="background-image:url({picture});image-rendering:pixelated"' if picture else ""
    return (
        f'<svg class="stage" viewBox="0 0 {side or 1} {side or 1}"{style} role="img" '
        f'aria-label="The picture, with {plural(len(patches), "patch", "patches")} marked">{inside}<path d="{lines}"/>{"".join(marks)}</svg>'
    )


def arithmetic(tokens: int, ds_rate: float, queries: int) -> str:
    sign = "=" if abs(tokens * ds_rate - queries) < 1e-6 else "&asymp;"
    return f'<p class="arithmetic">{tokens} tokens &times; {ds_rate:g} {sign} <b>{plural(queries, "query", "queries")}</b></p>'


def probability_bars(items: Iterable[tuple[str, float]], chosen: str) -> str:
    rows = "".join(
        f"<li{' class=chosen' * (name == chosen)}><span>{escape(name)}</span>"
        f'<span class="track"><i style="width:{value:.1%}"></i></span><span>{value:.0%}</span></li>'
        for name, value in items
    )
    return f'<ul class="bars">{rows}</ul>'


def time_bars(rows: dict[str, Timings]) -> str:
    longest = max(timings.encoder_ms + timings.decoder_ms for timings in rows.values())
    return "".join(
        f'<div class="time"><span>{escape(name)}</span><div><div class="track">'
        f'<i class="encoder" style="width:{t.encoder_ms / longest:.1%}"></i><i style="width:{t.decoder_ms / longest:.1%}"></i></div>'
        f'<small><i class="key encoder"></i>encoder {ms(t.encoder_ms)} + <i class="key"></i>decoder <b>{ms(t.decoder_ms)}</b></small></div></div>'
        for name, t in rows.items()
    )


def speed_up(ours: float, theirs: float) -> str:
    return (
        f"<b>{theirs / ours:.2f}&times;</b> as fast"
        if theirs < 2 * ours
        else f"<b>{theirs / ours:.1f}&times;</b> as fast"
    )


def rate_row(config: Config, ds_rate: float, patches: Sequence[int], body: str, decoder_ms: float) -> str:
    facts = (
        f"<b>{ds_rate:g}</b><small>{plural(len(patches), 'query', 'queries')}</small><small>{ms(decoder_ms)}</small>"
    )
    return f'<div class="rate">{patch_grid(config, patches)}<div class="facts">{facts}</div><div>{body}</div></div>'
