"""The installed wheel captions, serves, trains from its recipes and deploys, with no checkout in sight."""

import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

from browser import running_app
from gradio_client import Client, handle_file

import nar
from nar.page.examples import ASSETS
from nar.training.recipe import load_recipe

cat = ASSETS / "cat.jpg"
assert Path(sys.argv[1]).stat().st_size < 100e6
assert "site-packages" in nar.__file__
assert "cat" in subprocess.check_output(["nar", "caption", cat], text=True)
assert load_recipe("captioner").teacher.epochs
subprocess.check_call(["nar", "deploy", "me/demo", "--dry-run", "space"])
with running_app(("nar", "serve"), cwd=".") as (address, _):
    assert b".nar .frame" in urlopen(f"{address}/config").read()
    assert Client(address, analytics_enabled=False).predict(handle_file(cat), api_name="/classify")["label"] == "cat"
print("The wheel works.")
