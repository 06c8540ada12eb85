"""Nested tables from TOML or JSON -> frozen dataclasses, with every name and type checked."""

import difflib
import math
from collections.abc import Iterable
from dataclasses import field, fields, is_dataclass, replace
from typing import Any, TypeVar

from nar.errors import OptionError

T = TypeVar("T")


def within(default: T, low: float, high: float = math.inf) -> T:
    """A numeric field and its allowed range, ends included."""
    return field(default=default, metadata={"range": (low, high)})


def one_of(*choices: str) -> str:
    """A text field and its allowed values; the first is the default."""
    return field(default=choices[0], metadata={"choices": choices})


def list_of(kind: type[T]) -> tuple[T, ...]:
    """A field that holds any number of values of one type."""
    return field(default=(), metadata={"items": kind})


def nearest(name: str, known: Iterable[str]) -> str:
    return difflib.get_close_matches(name, list(known), n=1, cutoff=0)[0]


def updated(settings: T, table: Any, prefix: str = "") -> T:
    """A copy of the dataclass `settings` with the values in `table`."""
    assert is_dataclass(settings) and not isinstance(settings, type)
    if not isinstance(table, dict):
        raise OptionError(f"{prefix.rstrip('.') or 'the file'} must be a table of settings, not {table!r}")
    rules = {item.name: item.metadata for item in fields(settings)}
    changes = {}
    for name, value in table.items():
        if name not in rules:
            typed = f"{name}.{next(iter(value))}" if isinstance(value, dict) and value else name
            raise OptionError(
                f"unknown setting {prefix}{typed}: did you mean {prefix}{nearest(typed, _names(settings))}?"
            )
        current = getattr(settings, name)
        if is_dataclass(current):
            changes[name] = updated(current, value, f"{prefix}{name}.")
        else:
            changes[name] = _checked(prefix + name, value, type(current), rules[name])
    return replace(settings, **changes)


def _names(settings: Any) -> list[str]:
    names = []
    for item in fields(settings):
        value = getattr(settings, item.name)
        names += [f"{item.name}.{name}" for name in _names(value)] if is_dataclass(value) else [item.name]
    return names


def _checked(name: str, value: Any, kind: Any, rules: Any) -> Any:
    if (kind, type(value)) in ((float, int), (tuple, list)):
        value = kind(value)
    if type(value) is not kind or (kind is tuple and not all(type(item) is rules["items"] for item in value)):
        wanted = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
        what = f"a list, each item {wanted[rules['items']]}" if kind is tuple else wanted[kind]
        raise OptionError(f"{name} must be {what}, not {str(value)[:40]!r}")
    if "range" in rules:
        low, high = rules["range"]
        if not (low <= value <= high and math.isfinite(value)):
            bounds = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
            raise OptionError(f"{name} must be {bounds}, not {value}")
    if "choices" in rules and value not in rules["choices"]:
        raise OptionError(f"{name} must be one of {', '.join(map(repr, rules['choices']))}, not {value!r}")
    return value
