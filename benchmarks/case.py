"""What a workload file declares: a list TARGETS, each with its cases."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

# An import statement inside a peer's function would add to its time on tiny inputs.
load = cache(import_module)


class Timed(NamedTuple):
    """What a peer returns if it must time itself, as one that runs in R does."""

    seconds: float
    result: Any


def close(ours: Any, theirs: Any) -> bool:
    return np.shape(ours) == np.shape(theirs) and np.allclose(ours, theirs, 1e-9, 1e-12)


@dataclass(frozen=True)
class Case:
    """Each side runs in its own process, as side(*data()); import peers inside their functions.

    `digest` cuts a result down, untimed, to what `agree` compares. With `agree=None` the peer is
    only a yardstick that computes something else.
    """

    name: str
    data: Callable[[], tuple[Any, ...]]
    ours: Callable[..., Any]
    peers: dict[str, Callable[..., Any]]
    digest: Callable[[Any], Any] = np.asarray
    agree: Callable[[Any, Any], bool] | None = close


@dataclass(frozen=True)
class Target:
    """`ratio` is the wanted geometric mean of the fastest peer's time over ours."""

    key: str
    title: str
    ratio: float
    cases: Sequence[Case]
