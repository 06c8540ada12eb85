"""Errors that a user can act on. Each message is one line that names the cause."""


class NarError(Exception):
    """The base of every error that nar raises on purpose."""


class PictureError(NarError, ValueError):
    """A picture cannot be read, or is past a limit."""


class OptionError(NarError, ValueError):
    """An option or a recipe setting has a value that cannot be used."""


class WeightsError(NarError):
    """Weights are missing, damaged, of a newer format or made for another task."""


class DataError(NarError):
    """A data set cannot be read."""


class NoExamplesError(DataError):
    """A data set was read, and has nothing for the task."""


def first_line(error: BaseException) -> str:
    """A library's error, cut down to fit inside one of ours."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
