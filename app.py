"""The page: `python app.py`, and the entry point of a Hugging Face Space."""

from pathlib import Path

from nar.page.app import serve

if __name__ == "__main__":
    # `nar deploy --weights` puts your own models in weights/own-*.
    serve(sorted(Path(__file__).parent.glob("weights/own-*")))
