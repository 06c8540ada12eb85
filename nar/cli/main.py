"""The command line's grammar, and its one place for errors."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from nar import __version__
from nar.config import AUTOREGRESSIVE, ONE_PASS
from nar.errors import NarError, OptionError
from nar.output.formats import printable


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise OptionError(f"{message} (see {self.prog} --help)")


def build_parser() -> Parser:
    parser = Parser(prog="nar", description="Image captioning and classification in one decoder pass.")
    parser.add_argument("--version", action="version", version=f"nar {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, module: str, summary: str, *shared: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(module=module)
        if "weights" in shared:
            sub.add_argument("--weights", metavar="DIR_OR_HUB_ID", help="a folder, a Hub id or a shipped model's name")
        if "page weights" in shared:
            sub.add_argument(
                "--weights",
                action="append",
                default=[],
                metavar="DIR_OR_HUB_ID",
                help="your captioner or classifier; may be given twice",
            )
        if "device" in shared:
            sub.add_argument("--device", default="cpu", help="cpu (int8, the default), cuda, mps or cpu-float32")
        if "pictures" in shared:
            sub.add_argument(
                "--pictures",
                type=Path,
                metavar="DIR",
                help="where the pictures are, if not under the caption file's folder",
            )
        if "report" in shared:
            sub.add_argument("--format", choices=("table", "json"), default="table")
        return sub

    serve = command("serve", "share", "Open the page.", "page weights")
    serve.add_argument("--host", help="the address to listen on (default: 127.0.0.1)")
    serve.add_argument("--port", type=int, help="default: the first free one from 7860")
    serve.add_argument("--share", action="store_true", help="also make a public link through Gradio")

    caption = command("caption", "pictures", "Caption pictures and folders.", "weights", "device")
    classify = command("classify", "pictures", "Classify pictures and folders.", "weights", "device")
    for sub in (caption, classify):
        sub.add_argument("paths", nargs="+", metavar="PATH")
        sub.add_argument(
            "--ds-rate",
            type=float,
            metavar="R",
            help="the share of the encoder's tokens that become queries, in (0, 1]",
        )
        sub.add_argument(
            "--format", choices=("text", "jsonl", "csv"), help="default: text, or by the suffix of --output"
        )
        sub.add_argument(
            "-o", "--output", type=Path, metavar="FILE", help="write JSON lines or CSV here; run again to resume"
        )
        sub.add_argument(
            "--sidecar", action="store_true", help="write a .txt file beside each picture; run again to resume"
        )
        sub.add_argument("--prefix", default="", metavar="TEXT", help="put before the text of each sidecar")
        sub.add_argument("--suffix", default="", metavar="TEXT", help="put after the text of each sidecar")
        sub.add_argument("--overwrite", action="store_true", help="replace existing sidecars or --output")
        sub.add_argument("--threads", type=int, metavar="N", help="default: one a core")
    caption.add_argument("--decoder", choices=(ONE_PASS, AUTOREGRESSIVE), help="default: one-pass")
    caption.add_argument("--beam", type=int, metavar="N", help="the search's width; 1 means no search")

    train = command("train", "experiments", "Train on your own data. Run it again to resume.", "device", "pictures")
    train.add_argument("recipe", metavar="RECIPE", help="captioner, classifier, another shipped recipe, or a TOML file")
    train.add_argument("--data", type=Path, nargs="+", action="extend", required=True, metavar="PATH")
    train.add_argument(
        "--validation",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="PATH",
        help="default: by name, or cut from --data",
    )
    train.add_argument("--out", type=Path, required=True, metavar="DIR")
    train.add_argument(
        "--set",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=VALUE",
        help="override settings, such as student.epochs=3",
    )

    evaluate = command(
        "evaluate",
        "experiments",
        "Score weights on captioned or labelled pictures.",
        "weights",
        "device",
        "pictures",
        "report",
    )
    evaluate.add_argument("data", type=Path, nargs="+", metavar="DATA")
    evaluate.add_argument(
        "--split", choices=("train", "validation", "test", "all"), help="default: test, else validation, else all"
    )
    evaluate.add_argument(
        "--ds-rate", type=float, nargs="*", metavar="R", help="the rates to sweep beside the default; none for no sweep"
    )
    evaluate.add_argument(
        "--out", type=Path, metavar="DIR", help="write JSON, plots, a sheet of pictures and COCO results here"
    )

    benchmark = command(
        "benchmark", "experiments", "Time each model and stage on this machine.", "weights", "device", "report"
    )
    benchmark.add_argument("paths", nargs="*", metavar="PATH", help="default: the page's example pictures")
    benchmark.add_argument("--float32", action="store_true", help="also time the float32 PyTorch modules")

    label = command("label", "pictures", "Caption pictures with a slow vision-language model, to train on.", "device")
    label.add_argument("paths", nargs="+", metavar="PATH")
    label.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="JSON lines; run again to resume"
    )
    label.add_argument("--model", metavar="HUB_ID", help="default: HuggingFaceTB/SmolVLM-256M-Instruct")
    label.add_argument("--prompt", metavar="TEXT", help="default: a request for one short sentence")
    label.add_argument("--batch", type=int, default=8, metavar="N")

    deploy = command("deploy", "share", "Create or update a Hugging Face Space with the page.", "page weights")
    deploy.add_argument("space", metavar="USER/SPACE")
    deploy.add_argument(
        "--hardware",
        choices=("cpu-basic", "cpu-upgrade", "zero-a10g"),
        help="zero-a10g is ZeroGPU, which free accounts get",
    )
    deploy.add_argument("--private", action="store_true")
    deploy.add_argument("--dry-run", type=Path, metavar="DIR", help="write the Space's files here instead")

    push = command("push", "share", "Upload trained weights to the Hub, as a private model.")
    push.add_argument("folder", type=Path, metavar="DIR")
    push.add_argument("repo", metavar="USER/MODEL")
    push.add_argument("--public", action="store_true")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status: 0 if all went well, 1 if a picture or the job failed, 2 for a bad option."""
    try:
        options = build_parser().parse_args(arguments)
        return getattr(import_module(f"nar.cli.{options.module}"), options.command)(options) or 0
    except BrokenPipeError:  # As in `nar caption photos | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (NarError, OSError) as error:
        print(f"nar: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, OptionError) else 1
    except KeyboardInterrupt:
        print("nar: stopped", file=sys.stderr)
        return 130
