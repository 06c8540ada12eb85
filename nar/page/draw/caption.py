"""The Caption tab."""

from html import escape

from nar.config import Config
from nar.decoding.vocabulary import END, SPECIAL, split_words
from nar.page.draw.alignment import one_row, three_rows
from nar.page.draw.parts import arithmetic, ms, notice, patch_grid, plural, rate_row, step
from nar.page.draw.race import race
from nar.page.measure import CaptionRun
from nar.results import Caption


def caption_view(run: CaptionRun, config: Config) -> str:
    caption, frames = run.caption, run.caption.frames
    headline = (
        f'<div class="headline"><p class="answer">{_text(caption)}</p><small>One decoder pass in {ms(caption.timings.decoder_ms)}, '
        f"after {ms(caption.timings.encoder_ms)} of encoding. Confidence {caption.confidence:.0%}.</small></div>"
    )
    queries = (
        patch_grid(config, [frame.patch for frame in frames], numbered=True)
        + arithmetic(config.tokens, run.ds_rate, len(frames))
        + "<p>The encoder turns each patch into a token. The numbered ones become the decoder's queries, "
        "so no query has to wait for an earlier word.</p>"
    )
    alignment = (
        "<p>All queries answer at once, each with a word or a blank. Point at a frame, or tab to it.</p>"
        + _squeeze_notice(run)
        + three_rows(frames, config, run.attention)
    )
    against = (
        race(caption, run.twin, run.twin_beam) if run.twin else notice("These weights have no autoregressive twin.")
    )
    return (
        f'{headline}<div class="method">{step(1, "Patches become queries", queries, "queries")}'
        f"{step(2, 'Frames become words (CTC)', alignment, 'frames')}</div>"
        f"{step(3, 'Against writing word by word', against, 'race')}"
    )


def rates_view(captions: dict[float, Caption], config: Config) -> str:
    rows = "".join(
        rate_row(
            config,
            rate,
            [f.patch for f in c.frames],
            f'<p class="said">{_text(c)}</p>{one_row(c.frames)}',
            c.timings.decoder_ms,
        )
        for rate, c in captions.items()
    )
    return step(
        4,
        "Compare rates",
        f"<p>Few queries squeeze the caption. Many cost time, and fill with repeats and blanks.</p>{rows}",
        "rates",
    )


def _text(caption: Caption) -> str:
    return escape(caption.text) or "<em>(no words)</em>"


def _squeeze_notice(run: CaptionRun) -> str:
    frames = run.caption.frames
    wanted = len(split_words(run.twin.text)) + 1 if run.twin else 0
    if len(frames) >= wanted and (run.twin or any(frame.token == SPECIAL[END] for frame in frames)):
        return ""
    full = f" The full caption below would need {wanted}." if wanted else ""
    return notice(
        f"Too few frames for a whole caption: a frame holds at most one word, the end mark takes one more, and there "
        f"{'is' if len(frames) == 1 else 'are'} only {plural(len(frames), 'frame')}.{full} The model says what fits; raise ds_rate for more."
    )
