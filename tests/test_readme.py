"""The README's examples run as they are written."""

import re
import shlex
import shutil

import pytest
from conftest import ROOT

from nar.cli.main import build_parser

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("nar ")]


@pytest.fixture
def home(tmp_path, cat, monkeypatch):
    (tmp_path / "photos").mkdir()
    for name in ("photo.jpg", "photos/a.jpg"):
        shutil.copy(cat, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python_examples(home, capsys, page):
    exec("\n".join(blocks(ROOT / page, "python")), {})
    assert "cat" in capsys.readouterr().out


def test_command_line_examples(home, cli):
    runs = [cli(*command) for command in commands(PAGES[0]) if command[0] in ("caption", "classify")]
    assert len(runs) >= 3 and [run.status for run in runs] == [0] * len(runs)
    assert "cat" in (home / "photos" / "a.txt").read_text()


def test_every_command_in_the_manual_parses_and_every_link_leads_somewhere():
    assert len([build_parser().parse_args(command) for page in PAGES for command in commands(page)]) > 15
    for page in PAGES:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), (page.name, link)
