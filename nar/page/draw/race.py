"""One pass against the autoregressive twin: the captions, a slowed replay, and where the time goes."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from html import escape

from nar.decoding.vocabulary import split_words
from nar.page.draw.parts import ms, plural, speed_up, time_bars
from nar.results import Caption

SLOWED = 1000


def race(ours: Caption, twin: Caption, twin_beam: int) -> str:
    words = split_words(ours.text), split_words(twin.text)
    blocks = SequenceMatcher(None, *words, autojunk=False).get_matching_blocks()
    shared = [{block[side] + i for block in blocks for i in range(block.size)} for side in (0, 1)]
    longest = max(ours.passes_ms[-1], twin.passes_ms[-1])
    name = "Autoregressive, " + ("greedy" if twin_beam == 1 else f"beam {twin_beam}")
    a, b = ours.timings, twin.timings
    return (
        f'<div class="columns"><div>{_lane("One pass", ours, words[0], shared[0], longest)}{_lane(name, twin, words[1], shared[1], longest)}'
        f'<p class="legend"><button type="button" class="replay">&#9654; Replay</button><span>{SLOWED}&times; slower than measured</span>'
        "<span><mark>underlined</mark> words differ</span></p></div>"
        f'<div>{time_bars({"One pass": a, "Word by word": b})}<p class="verdict">The one-pass decoder is {speed_up(a.decoder_ms, b.decoder_ms)}. '
        f"For the whole picture it is {speed_up(a.encoder_ms + a.decoder_ms, b.encoder_ms + b.decoder_ms)}, because the encoder, "
        f"which both share, is {a.encoder_ms / (a.encoder_ms + a.decoder_ms):.0%} of its time.</p></div></div>"
    )


def _lane(name: str, caption: Caption, words: Sequence[str], shared: set[int], longest: float) -> str:
    """A block for each pass, as wide as its time. A word appears when the pass that wrote it ends."""
    ends = caption.passes_ms
    blocks = "".join(
        f'<i style="width:{(end - start) / longest:.2%};animation-delay:{start * SLOWED:.0f}ms;animation-duration:{(end - start) * SLOWED:.0f}ms"></i>'
        for start, end in zip((0.0, *ends), ends, strict=False)
    )
    text = " ".join(
        f'<{tag} style="animation-delay:{ends[min(i, len(ends) - 1)] * SLOWED:.0f}ms">{escape(word)}</{tag}>'
        for i, word in enumerate(words)
        for tag in ["span" if i in shared else "mark"]
    )
    facts = f"{plural(len(ends), 'decoder pass', 'decoder passes')}, {ms(caption.timings.decoder_ms)}"
    return f'<div class="lane"><p><b>{name}</b> <small>{facts}</small></p><div class="passes">{blocks}</div><p class="said">{text}</p></div>'
