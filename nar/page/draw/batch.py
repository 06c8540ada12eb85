"""The Batch tab's gallery."""

from collections.abc import Sequence
from html import escape

from nar.output.formats import Record
from nar.page.draw.parts import plural


def gallery(records: Sequence[Record], thumbnails: Sequence[str], seconds: float) -> str:
    """Failures first, then the least confident captions: those are the ones to review."""
    cards = []
    for record, thumbnail in sorted(
        zip(records, thumbnails, strict=True), key=lambda pair: pair[0].get("confidence", -1)
    ):
        name = escape(record["path"])
        if "error" in record:
            cards.append(
                f'<figure class="failed"><figcaption><b>Failed:</b> {escape(record["error"])}<small>{name}</small></figcaption></figure>'
            )
        else:
            facts = f"<small>{name}, confidence {record['confidence']:.0%}</small>"
            cards.append(
                f'<figure><img src="{thumbnail}" alt=""><figcaption>{escape(record["caption"])}{facts}</figcaption></figure>'
            )
    done = sum("error" not in record for record in records)
    return f'<p>{done} of {plural(len(records), "picture")} captioned in {seconds:.1f} s, least confident first.</p><div class="gallery">{"".join(cards)}</div>'
