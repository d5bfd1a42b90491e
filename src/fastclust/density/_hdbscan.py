"""HDBSCAN."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

from fastclust import _calls
from fastclust._bindings import core
from fastclust._types import Data, Floats, Indices, Metric, Progress, Selection
from fastclust.density._hierarchy import Hierarchy, build_hierarchy
from fastclust.density._selection import Extraction, Options, extract
from fastclust.density._summary import summary

__all__ = ["HDBSCANResult", "hdbscan"]


@dataclass(frozen=True, eq=False, repr=False)
class HDBSCANResult:
    """An HDBSCAN fit.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        Clusters are numbered by their first rows. Noise is -1.
    probabilities : ndarray of shape (n,)
        The strength of each row's membership: the density at which it leaves its cluster, over
        that at which the cluster ends. It is 0 for noise. Here and in `outlier_scores`,
        duplicates count as twice as dense as the last rows to leave them, not infinitely so.
    outlier_scores : ndarray of shape (n,)
        GLOSH, from 0 to 1: how far a row's density falls short of the greatest in the cluster
        of the condensed tree that it falls out of.
    core_distances : ndarray of shape (n,)
        From each row to its `min_samples`-th nearest, counting itself.
    """

    labels: Indices
    probabilities: Floats
    outlier_scores: Floats
    core_distances: Floats
    _hierarchy: Hierarchy
    _options: Options
    _extraction: Extraction

    def __repr__(self) -> str:
        return summary(self, self.labels)

    @cached_property
    def linkage(self) -> Floats:
        """The linkage matrix of single linkage under the mutual reachability distance."""
        return self._hierarchy.linkage.copy()

    @_calls.suggests_keywords
    def predict(
        self, new: Data, *, n_threads: int | None = None, progress: Progress = False
    ) -> Indices:
        """Label new rows, or call them noise, without changing the clusters.

        Of its `min_samples` nearest training rows, a new row joins the one at the least mutual
        reachability. It gets that row's label if the cluster is apart from all others at that
        distance. So a training row gets its own label, and no label depends on the batch.
        A tie goes to the nearer training row, and then to the earlier.

        Parameters
        ----------
        new : array or frame of shape (m, d)
            If the fit was given distances: those to the training rows, of shape (m, n). They
            may be sparse, and then need only hold each row's `min_samples` nearest.

        Returns
        -------
        ndarray of shape (m,)
        """
        with core.Job(n_threads, progress, "Pass fewer rows at a time.") as job:
            return self._extraction.labels_at(*self._hierarchy.attach(job, new))

    def reselect(self, min_cluster_size: int | None = None, **changes: Any) -> "HDBSCANResult":
        """Return other clusters from the same tree, in O(n) time.

        Parameters
        ----------
        min_cluster_size, selection, epsilon, max_cluster_size, allow_single_cluster
            As in `hdbscan`. Those that are left out stay as they are, and so does
            `min_samples`, even if it came from `min_cluster_size`.
        """
        known = [option.name for option in fields(self._options)]
        if "min_samples" in changes:
            raise TypeError("min_samples shapes the tree, so to change it, call hdbscan again")
        for name in changes:
            if name not in known:
                raise _calls.unknown_keyword(name, known, function="reselect")
        if min_cluster_size is not None:
            changes["min_cluster_size"] = min_cluster_size
        with core.Job() as job:
            return select(job, self._hierarchy, replace(self._options, **changes))


def select(job: core.Job, hierarchy: Hierarchy, options: Options) -> HDBSCANResult:
    found = extract(job, hierarchy.linkage, options)
    return HDBSCANResult(
        labels=found.labels.copy(),  # which `predict` reads, and users like to renumber
        probabilities=found.strengths,
        outlier_scores=found.outlier_scores,
        core_distances=hierarchy.core_distances.copy(),
        _hierarchy=hierarchy,
        _options=options,
        _extraction=found,
    )


def hdbscan(
    y: Data,
    min_cluster_size: int = 5,
    metric: Metric | None = None,
    *,
    min_samples: int | None = None,
    selection: Selection = "eom",
    epsilon: float = 0,
    max_cluster_size: int | None = None,
    allow_single_cluster: bool = False,
    n_threads: int | None = None,
    progress: Progress = False,
    **metric_kw: Any,
) -> HDBSCANResult:
    """Find the clusters that persist longest as the density that they need rises.

    This is the exact HDBSCAN* of Campello and others (2015). Edges of equal weight are removed
    together, so the clusters do not depend on the order of the rows.

    Parameters
    ----------
    y : array or frame
        Observations, dense or sparse, a condensed vector, or a square matrix with
        ``metric="precomputed"``. A sparse square is a graph: an absent entry is no edge.
    min_cluster_size : int
        At least 2.
    metric : str or callable, optional
        As in `pdist`; Euclidean by default.
    min_samples : int, optional
        The rows over which density is measured, counting the row itself. More give smoother
        clusters and more noise. By default, `min_cluster_size`.
    selection : {"eom", "leaf"}
        The most stable clusters (excess of mass), or the smallest.
    epsilon : float
        Clusters that part at a lesser distance than this stay one.
    max_cluster_size : int, optional
        Under ``"eom"``, a larger cluster gives way to its parts.
    allow_single_cluster : bool
        Whether the root may be chosen. It keeps the rows that stay until it splits or vanishes,
        or if `epsilon` is set, those that are joined within that.
    n_threads, progress, **metric_kw
        As in `pdist`.

    Returns
    -------
    HDBSCANResult
    """
    options = Options(
        min_cluster_size, selection, epsilon, max_cluster_size, allow_single_cluster
    )
    with core.Job(n_threads, progress) as job:
        hierarchy = build_hierarchy(
            job,
            y,
            metric,
            metric_kw,
            min_samples=min_samples,
            min_cluster_size=min_cluster_size,
        )
        return select(job, hierarchy, options)
