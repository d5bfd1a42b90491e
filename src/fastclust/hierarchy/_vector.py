"""Linkage of observations with free ties, under fastcluster's name for it."""

from typing import Any

import numpy as np

from fastclust import _square
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, LinkageMethod, Metric, Progress
from fastclust.distance import _metrics, _pairwise, _source
from fastclust.hierarchy import _linkage, _vector_callable
from fastclust.hierarchy._rules import LanceWilliams

__all__ = ["linkage_vector"]

_EXTRA_ARGUMENTS = {"minkowski": "p", "seuclidean": "V", "mahalanobis": "VI"}


def _keyword_for_extraarg(metric: Metric, keywords: dict[str, Any]) -> str:
    name = "a function" if callable(metric) else _metrics.look_up(metric).name
    if name not in _EXTRA_ARGUMENTS or _EXTRA_ARGUMENTS[name] in keywords:
        raise TypeError(
            "extraarg stands for p under minkowski, V under seuclidean or VI under "
            f"mahalanobis; with {name} and these keywords it has no meaning"
        )
    return _EXTRA_ARGUMENTS[name]


def _rows_for_callable(X: Data) -> Array:
    rows = _pairwise.rows_for_callable(X)
    return rows.astype(np.float64, copy=False) if rows.dtype.kind in "biuf" else rows


def linkage_vector(
    X: Data,
    method: LinkageMethod | LanceWilliams = "single",
    metric: Metric | None = None,
    extraarg: Any = None,
    *,
    n_threads: int | None = None,
    progress: Progress = False,
    **metric_kw: Any,
) -> Floats:
    """Cluster observations exactly, in memory proportional to their size.

    Without ties the tree is that of `linkage`. With ties, every merge is still a smallest one,
    but the choice among equals may differ from SciPy's.

    Parameters
    ----------
    X : array or frame of shape (n, d)
        The observations.
    method, metric
        As in `linkage`. A function as the metric gets rows of doubles. Its distances are stored,
        except for single linkage, and so are some of those under a rule of your own.
    extraarg : optional
        As in fastcluster: ``p`` for minkowski, ``V`` for seuclidean, ``VI`` for mahalanobis.
    n_threads, progress, **metric_kw
        As in `pdist`.

    Returns
    -------
    ndarray of shape (n - 1, 4)
        A linkage matrix, as from `linkage`.
    """
    if metric is None:
        _square.refuse(X)
        metric = "euclidean"
    if callable(metric):
        metric = _metrics.prefer_name(metric, metric_kw)
    if extraarg is not None:
        metric_kw[_keyword_for_extraarg(metric, metric_kw)] = extraarg

    with core.Job(n_threads, progress, _linkage.ADVICE) as job:
        if callable(metric):
            X = _rows_for_callable(X)
            if method == "single" and len(X):
                function = _pairwise.bind_keywords(metric, [X], metric_kw)
                return _vector_callable.single(job, X, function)
        switch = _linkage.switch_for(method)
        distances = _source.from_observations(job, X, metric, metric_kw, switch=switch)
        if distances.source.n == 0:
            raise ValueError("X has no rows, so there is nothing to cluster")
        return _linkage.agglomerate(
            job, distances, method, metric, overwrite=distances.is_private, free_ties=True
        )
