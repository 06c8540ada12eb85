import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import nar
from nar.cli.main import main
from nar.page.examples import ASSETS

settings.register_profile("quick", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def captioner():
    return nar.Captioner.load()


@pytest.fixture(scope="session")
def classifier():
    return nar.Classifier.load()


@pytest.fixture
def cat():
    return ASSETS / "cat.jpg"


@pytest.fixture
def cli(capfd):
    """Run `nar ...` in this process."""

    def run(*arguments):
        capfd.readouterr()
        status = main([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        return SimpleNamespace(
            status=status, out=out, err=err, records=lambda: [json.loads(line) for line in out.splitlines()]
        )

    return run


def python(*arguments, **options):
    """Run a fresh Python process, which must succeed."""
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout
