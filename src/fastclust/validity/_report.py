"""Results as plain text."""

from collections.abc import Iterable
from typing import Any


def as_table(columns: Iterable[tuple[Any, Iterable[Any]]]) -> str:
    """Align columns, each given as its heading and its cells."""
    texts = [[str(heading), *map(str, cells)] for heading, cells in columns]
    widths = [max(map(len, column)) for column in texts]
    rows = zip(*texts, strict=True)
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)
