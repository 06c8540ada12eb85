"""The page's delays, timed inside Chromium: slider to redrawn result, and a 12-megapixel upload to its caption.

python benchmarks/page.py
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

from jpegs import write_photo

from nar.evaluation.common import machine, median
from nar.tabulate import table

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from browser import chromium, running_app

# Resolves with the time from the next `event` to the first paint in which `frames` frames are on the page.
STOPWATCH = """([event, frames]) => { window.lap = new Promise(done => {
    document.addEventListener(event, () => {
        const start = performance.now();
        const look = () => document.querySelectorAll("#caption .frame").length === frames
            ? setTimeout(() => done(performance.now() - start)) : requestAnimationFrame(look);
        look();
    }, {once: true, capture: true});
}); }"""


def slide(page: Any, key: str, frames: int) -> float:
    page.evaluate(STOPWATCH, ["keydown", frames])
    page.locator("#ds-rate input[type=range]").press(key)
    lap = page.evaluate("window.lap")
    page.wait_for_timeout(200)
    return lap


def upload(page: Any, path: Path) -> float:
    page.locator("#picture").get_by_label("Remove Image").click()
    page.wait_for_selector("#caption .notice")
    page.evaluate(STOPWATCH, ["change", 20])
    page.locator("#picture input[type=file]").first.set_input_files(path)
    return page.evaluate("window.lap")


def main() -> None:
    with running_app() as (address, _), chromium() as browser, tempfile.TemporaryDirectory() as folder:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(address)
        page.wait_for_selector("#caption .frame")
        photos = [write_photo(Path(folder, f"{i}.jpg"), (4000, 3000), i) for i in range(5)]
        laps = {"12-megapixel upload": [upload(page, photo) for photo in photos]}
        laps["slider, 21 to 40 frames"] = [slide(page, "ArrowRight", frames) for frames in range(21, 41)]
        slide(page, "End", 100)
        laps["slider, 90 to 99 frames"] = [slide(page, "ArrowLeft", frames) for frames in range(99, 89, -1)]
    rows = [
        {"action": name, "median ms": round(median(times)), "worst ms": round(max(times))}
        for name, times in laps.items()
    ]
    print(table(rows), machine("cpu"), sep="\n\n")


if __name__ == "__main__":
    main()
