"""What was left out of a data set, counted and named."""

from collections import defaultdict
from collections.abc import Callable, Sequence

SHOWN = 5


def describe(kind: str, names: Sequence[str]) -> str:
    more = f", and {len(names) - SHOWN:,} more" if len(names) > SHOWN else ""
    return f"{kind[0].upper()}{kind[1:]}: {len(names):,} ({', '.join(names[:SHOWN])}{more})"


class Problems:
    def __init__(self) -> None:
        self.names: dict[str, list[str]] = defaultdict(list)

    def add(self, kind: str, name: str) -> None:
        self.names[kind].append(name)

    def lines(self) -> list[str]:
        return [describe(f"{kind}, left out", names) for kind, names in self.names.items()]

    def report(self, say: Callable[[str], None]) -> None:
        """Say what has been added since the last report."""
        for line in self.lines():
            say(line)
        self.names.clear()
