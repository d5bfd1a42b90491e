"""The radius of a search."""

import math
import numbers
from typing import Any

from fastclust import _calls
from fastclust._bindings import core


def read(value: Any, name: str) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not float(value) >= 0:
        raise ValueError(f"{name} must be 0 or more, not {value}")
    return float(value)


def warn_of_kilometres(radius: float, name: str, source: core.Source | None) -> None:
    if source is not None and source.geometry == "great_circle" and math.pi < radius < 1e300:
        _calls.warn(
            f"haversine distances are angles of at most pi, so every pair is within {name}="
            f"{radius:g}; if that is in kilometres, divide it by the Earth's radius, 6371"
        )
