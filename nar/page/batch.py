"""The Batch tab: many files in; a gallery, a CSV file and a zip of sidecar files out."""

import os
import time
import uuid
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from nar.captioner import Captioner
from nar.errors import OptionError, PictureError
from nar.output.formats import Record, csv_header, csv_line, record_of
from nar.output.sinks import sidecar_name, stem_claims
from nar.page.draw import draw
from nar.page.events import INTERNAL, TURNS, drawing, give_paths, with_clear_errors
from nar.parallel import cores, ordered_map
from nar.pictures import data_url, load_picture

MAX_FILES = 500
WITH_SPINNER: dict[str, Any] = INTERNAL | {"show_progress": "minimal"}
CaptionFiles = Callable[[list[str]], list[Record]]


def caption_files(model: Captioner, paths: list[str]) -> list[Record]:
    return [record_of(outcome) for outcome in model.caption_many(paths)]


def batch_tab(caption: CaptionFiles) -> None:
    files = gr.File(file_count="multiple", label=f"Up to {MAX_FILES} pictures", height=150, elem_id="batch-files")
    give_paths(files)
    with gr.Row():
        table, archive = (
            gr.DownloadButton(label, interactive=False) for label in ("Download CSV", "Download a zip of .txt files")
        )

    def run(paths: list[str] | None) -> tuple[Any, ...]:
        if not paths:
            return "", *(gr.DownloadButton(value=None, interactive=False) for _ in range(2))
        if len(paths) > MAX_FILES:
            raise OptionError(
                f"{len(paths)} files are more than the page's {MAX_FILES}: use nar caption for large folders"
            )
        start = time.perf_counter()
        records = [record | {"path": name} for record, name in zip(caption(paths), unique_names(paths), strict=True)]
        thumbnails = ordered_map(_thumbnail, paths, cores())
        shown = [record | {"thumbnail": url} for record, url in zip(records, thumbnails, strict=True)]
        view = draw("batch.gallery", shown, time.perf_counter() - start)
        # Inside Gradio's cache, so that it deletes them with the uploads; under a name that no one can guess.
        downloads = write_downloads(records, Path(files.GRADIO_CACHE) / uuid.uuid4().hex)
        files.temp_files.update(map(str, downloads))
        return view, *(gr.DownloadButton(value=str(path), interactive=True) for path in downloads)

    files.change(
        with_clear_errors(run),
        files,
        [drawing(name="batch"), table, archive],
        **WITH_SPINNER,
        **TURNS,
    )


def unique_names(paths: Sequence[str]) -> list[str]:
    """Files from different folders may have one name; the later ones are numbered."""
    names: dict[str, str] = {}
    for path in paths:
        name, number = os.path.basename(path), 1
        stem, suffix = os.path.splitext(name)
        while name.casefold() in names:
            number += 1
            name = f"{stem} ({number}){suffix}"
        names[name.casefold()] = name
    return list(names.values())


def write_downloads(records: Sequence[Record], folder: Path) -> tuple[Path, Path]:
    folder.mkdir(parents=True)
    table, archive = folder / "captions.csv", folder / "captions.zip"
    table.write_bytes((csv_header("caption") + "".join(csv_line(record, "caption") for record in records)).encode())
    claims = stem_claims(record["path"] for record in records)
    with zipfile.ZipFile(archive, "w") as file:
        for record in records:
            if "caption" in record:
                file.writestr(sidecar_name(record["path"], claims), record["caption"])
    return table, archive


def _thumbnail(path: str) -> str:
    try:
        return data_url(load_picture(path), 220)
    except PictureError:
        return ""
