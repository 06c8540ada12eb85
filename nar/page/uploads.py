"""Deleting visitors' files in time.

Gradio's own timer walks its sets of files while uploads change them, and under load one such clash stops it for good.
"""

import threading
import time
from contextlib import suppress
from pathlib import Path

import gradio as gr

SWEEP_SECONDS, KEEP_SECONDS = 30, 600


def sweep(page: gr.Blocks) -> None:
    examples = {name for block in page.blocks.values() for name in getattr(block, "keep_in_cache", ())}
    for names in page.temp_file_sets:
        for name in names.copy() - examples:
            with suppress(OSError):
                path = Path(name)
                if not path.exists() or time.time() - path.stat().st_ctime > KEEP_SECONDS:
                    path.unlink(missing_ok=True)
                    names.discard(name)
                    path.parent.rmdir()  # Each upload has a folder of its own.


def keep_sweeping(page: gr.Blocks) -> None:
    def forever() -> None:
        while True:
            time.sleep(SWEEP_SECONDS)
            sweep(page)

    threading.Thread(target=forever, daemon=True).start()
