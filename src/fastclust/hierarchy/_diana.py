"""Divisive clustering."""

from typing import Any

from fastclust._bindings import core
from fastclust._types import Data, Floats, Metric, Progress
from fastclust.distance import _source
from fastclust.hierarchy._linkage import require_rows

_READS = 5  # of each distance, a row at a time, over all the splits


def divide(job: core.Job, distances: _source.Distances) -> Floats:
    require_rows(distances)
    source = core.stored_if_cheaper(job, distances.source, reads=_READS, by_rows=True)
    return core.diana(job, source)


def diana(
    y: Data,
    metric: Metric | None = None,
    *,
    n_threads: int | None = None,
    progress: Progress = False,
    **metric_kw: Any,
) -> Floats:
    """Cluster by splitting the group of the largest diameter until only single rows are left.

    The member farthest from the others, on average, starts a splinter group, which members join
    one at a time while they are closer to it than to the rest. Ties go to the lowest row.

    Parameters
    ----------
    y : array or frame
        A condensed vector, observations of shape (n, d), or a square matrix with
        ``metric="precomputed"``.
    metric : str or callable, optional
        As in `pdist`; Euclidean by default.
    n_threads, progress, **metric_kw
        As in `pdist`.

    Returns
    -------
    ndarray of shape (n - 1, 4)
        A linkage matrix, with the first split last. A height is the split group's diameter.
    """
    with core.Job(n_threads, progress) as job:
        return divide(job, _source.read(job, y, metric, metric_kw))
