"""Starting the app and Chromium, for the page's tests and for `benchmarks/`."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parent.parent
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def running_app(command=(sys.executable, "app.py"), cwd=ROOT, **environment):
    """Yield the app's address and its process."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    process = subprocess.Popen(command, cwd=cwd, env=os.environ | {"GRADIO_SERVER_PORT": str(port)} | environment)
    try:
        for _ in range(6000):
            assert process.poll() is None, "the app stopped"
            with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
                break
            time.sleep(0.1)
        time.sleep(1)
        yield f"http://127.0.0.1:{port}", process
    finally:
        process.terminate()
        process.wait()


@contextmanager
def chromium():
    """The Chromium on PATH, or else Playwright's own."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


def upload(page, path):
    if page.locator("#picture img").count():
        page.locator("#picture").get_by_label("Remove Image").click()
    page.locator("#picture input[type=file]").first.set_input_files(path)
