"""`nar caption`, `nar classify` and `nar label`: files and folders in, one record a picture out."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence

from tqdm import tqdm

from nar.captioner import Captioner
from nar.classifier import Classifier
from nar.errors import DataError, OptionError
from nar.folders import find_pictures
from nar.output.formats import Record, printable, record_of
from nar.output.sinks import ResultsFile, Sidecars, Sink, Terminal

Work = Callable[[list[str]], Iterable[Record]]


def caption(options: Namespace) -> int:
    model = Captioner.load(options.weights, options.device)
    settings = options.ds_rate, options.decoder, options.beam, options.threads
    return _answer(options, lambda paths: map(record_of, model.caption_many(paths, *settings)))


def classify(options: Namespace) -> int:
    model = Classifier.load(options.weights, options.device)
    return _answer(options, lambda paths: map(record_of, model.classify_many(paths, options.ds_rate, options.threads)))


def label(options: Namespace) -> int:
    try:
        from nar.labeller import Labeller
    except ImportError as error:
        raise OptionError(f"nar label needs {error.name}: in nar's folder, run pip install '.[label]'") from error
    if options.batch < 1:
        raise OptionError(f"--batch must be at least 1, not {options.batch}")
    paths = [os.path.abspath(path) for path in list_pictures(options.paths)]
    sink = ResultsFile(options.output, "caption", "jsonl", overwrite=False)
    return _run(
        paths, [sink], lambda todo: Labeller(options.model, options.prompt, options.device).records(todo, options.batch)
    )


def list_pictures(given: Sequence[str]) -> list[str]:
    paths = list({os.path.abspath(path): path for path in map(str, find_pictures(given))}.values())
    if not paths:
        raise DataError(f"no pictures in {', '.join(given)}")
    return paths


def _answer(options: Namespace, work: Work) -> int:
    work([])  # Bad options are refused before any file is touched.
    if (options.prefix or options.suffix) and not options.sidecar:
        raise OptionError("--prefix and --suffix apply to sidecar files: add --sidecar")
    paths = list_pictures(options.paths)
    sinks: list[Sink] = [Sidecars(options.prefix, options.suffix, options.overwrite)] if options.sidecar else []
    if options.output:
        form = options.format or ("csv" if options.output.suffix.lower() == ".csv" else "jsonl")
        if form == "text":
            raise OptionError("--output writes JSON lines or CSV: leave out --format text")
        sinks.append(ResultsFile(options.output, options.command, form, options.overwrite))
    elif options.format or not sinks:
        terminal = Terminal(
            options.command, options.format or "text", with_paths=len(paths) > 1 or paths != options.paths
        )
        return _run(paths, sinks, work, terminal)
    return _run(paths, sinks, work)


def _run(paths: list[str], files: list[Sink], work: Work, terminal: Terminal | None = None) -> int:
    todo = [path for path in paths if not (files and all(sink.has(path) for sink in files))]
    if len(todo) < len(paths):
        print(
            f"{len(paths) - len(todo):,} of {len(paths):,} pictures are done already, and are left as they are.",
            file=sys.stderr,
        )
    failed = 0
    for record in tqdm(work(todo) if todo else (), total=len(todo), unit="picture", disable=len(todo) < 2, delay=0.5):
        for sink in files:
            try:
                if not sink.has(record["path"]):
                    sink.write(record)
            except OSError as error:  # One read-only folder should not stop the rest.
                record = {"path": record["path"], "error": f"the result cannot be written: {error.strerror}"}
        if terminal:
            terminal.write(record)
        if "error" in record:
            failed += 1
            tqdm.write(printable(f"nar: {record['path']}: {record['error']}"), sys.stderr)
    if failed and len(todo) > 1:
        print(f"nar: {failed:,} of {len(todo):,} pictures failed.", file=sys.stderr)
    return int(failed > 0)
