"""The Hub's client, with its refusals turned into messages that say what to do."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from huggingface_hub import HfApi, get_token

from nar.errors import NarError, OptionError, first_line

LOG_IN = "run `hf auth login`, or set HF_TOKEN, with a write token from https://huggingface.co/settings/tokens"
ADVICE = {
    401: f"the Hub did not accept your token: {LOG_IN}",
    402: "this needs a paid plan (HTTP 402). Free accounts can host a Space on ZeroGPU: add --hardware zero-a10g",
    403: f"your token may not write there: check the user name, or {LOG_IN}",
    409: "that name is taken: choose another",
}


def check_name(repo: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*/[A-Za-z0-9][\w.-]{0,95}", repo, re.ASCII):
        raise OptionError(f"expected a name such as my-user/my-demo, not {repo!r}")


@contextmanager
def hub(repo: str) -> Iterator[HfApi]:
    check_name(repo)
    if not get_token():
        raise NarError(f"no Hugging Face token: {LOG_IN}")
    try:
        yield HfApi()
    except NarError:
        raise
    except Exception as error:  # The Hub client passes on the errors of its HTTP library.
        status = getattr(getattr(error, "response", None), "status_code", 0)
        advice = ADVICE.get(status) or f"the upload failed ({first_line(error)}): check the connection and run it again"
        raise NarError(f"{repo}: {advice}") from error
