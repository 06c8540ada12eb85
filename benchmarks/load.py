"""Twenty API clients on loopback, mixing good and broken uploads, against a server that this script starts.

python benchmarks/load.py [--seconds 120]

It fails on a wrong answer, an unclear error, or an upload that outlives its time.
"""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from gradio_client import Client, handle_file

from nar import Captioner
from nar.page.examples import EXAMPLES
from nar.page.uploads import SWEEP_SECONDS

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from browser import running_app

CLIENTS, KEEP_SECONDS = 20, 20
SERVER = f"from nar.page import app, uploads; uploads.KEEP_SECONDS = {KEEP_SECONDS}; app.serve()"


def visitor(address: str, file: Path, expected: dict[Path, str], until: float) -> Counter[str]:
    client, dice = Client(address, verbose=False, analytics_enabled=False), random.Random(file.name)
    tally: Counter[str] = Counter()
    while time.monotonic() < until:
        picture, broken = dice.choice(EXAMPLES), dice.random() < 0.25
        # The random tail makes each upload a new file for the server.
        file.write_bytes(picture.read_bytes()[: 900 if broken else None] + dice.randbytes(8))
        try:
            caption = client.predict(handle_file(file), api_name="/caption")["caption"]
            tally["right" if caption == expected[picture] and not broken else "WRONG"] += 1
        except Exception as error:
            refused = broken and "damaged" in str(error)
            tally["refused" if refused else "busy" if "queue is full" in str(error).lower() else f"WRONG: {error}"] += 1
    client.close()
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=120)
    seconds, model = parser.parse_args().seconds, Captioner.load()
    expected = {path: model.caption(path).text for path in EXAMPLES}
    with (
        tempfile.TemporaryDirectory() as folder,
        running_app((sys.executable, "-c", SERVER), GRADIO_TEMP_DIR=f"{folder}/server") as (address, server),
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        until = time.monotonic() + seconds
        jobs = [pool.submit(visitor, address, Path(folder, f"upload-{i}.jpg"), expected, until) for i in range(CLIENTS)]
        for _ in range(6):
            time.sleep(seconds / 6)
            print(f"server memory: {psutil.Process(server.pid).memory_info().rss / 1e6:.0f} MB", flush=True)
        tally = sum((job.result() for job in jobs), Counter[str]())
        time.sleep(KEEP_SECONDS + SWEEP_SECONDS + 2)
        left = len(list(Path(folder, "server").rglob("upload-*")))
    print(dict(tally), f"uploads left: {left}")
    sys.exit(bool(left or not tally["right"] or any(name.startswith("WRONG") for name in tally)))


if __name__ == "__main__":
    main()
