"""Forcing a row of the plan or a kind of neighbour index, and seeing which ran."""

from contextlib import contextmanager
from unittest import mock

from fastclust import _plan

PRUNING_INDEXES = ["kd-tree", "int8 filter", "float32 filter"]
INDEXES = [*PRUNING_INDEXES, "brute force"]
# Each method with each index that its engines run on.
METHODS_ON_INDEXES = [
    (method, index)
    for method in ("single", "complete", "average", "ward", "centroid", "median")
    for index in PRUNING_INDEXES
    if method != "complete" or index == "kd-tree"
]


@contextmanager
def _recording(pick):
    seen = []
    with mock.patch.object(_plan, "report", lambda *names: seen.append(names[pick])):
        yield seen


def watching():
    """Yield a list that gets the name of each engine that finishes."""
    return _recording(0)


def watching_indexes():
    """Yield a list that gets the index of each engine that finishes, or None."""
    return _recording(1)


def forcing(engine=None, index=None):
    """Let only this engine run, on this index. A call that it cannot finish raises ValueError."""
    return mock.patch.multiple(_plan, forced_engine=engine, forced_index=index)
