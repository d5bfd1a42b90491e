"""Forcing a row of the plan, and seeing which one ran."""

from contextlib import contextmanager
from unittest import mock

from fastclust.hierarchy import _linkage


@contextmanager
def watching():
    """Yield a list that gets the name of each engine that finishes."""
    finished = []
    with mock.patch.object(_linkage._log, "debug", finished.append):
        yield finished


def forcing(engine):
    """Let only this engine run. A call that it cannot finish raises ValueError."""
    return mock.patch.object(_linkage, "_forced", engine)
