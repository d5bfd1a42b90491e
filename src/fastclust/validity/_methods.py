"""One front for every method that takes a number of clusters, on the data and on resamples."""

import operator
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from fastclust import _input, _square
from fastclust._bindings import core
from fastclust._types import Data, Floats, Indices, LinkageMethod, MedoidMethod, Metric, Seed
from fastclust.distance import _source
from fastclust.distance._source import Distances
from fastclust.hierarchy import _cut, _diana, _linkage, _tree
from fastclust.hierarchy._rules import BUILT_IN, LanceWilliams
from fastclust.partition import _kmeans, _medoids, _nearest, _pam
from fastclust.validity._tasks import Worker

Method: TypeAlias = Literal["kmeans", "diana"] | MedoidMethod | LinkageMethod | LanceWilliams
MEDOID_METHODS = get_args(MedoidMethod)
_NAMES = ("kmeans", *MEDOID_METHODS, "diana", *BUILT_IN)
_EUCLIDEAN_ONLY = ("kmeans", "ward", "centroid", "median")
_OWN_OPTIONS = {"kmeans": ("init", "max_iter", "tol")} | dict.fromkeys(
    MEDOID_METHODS, ("candidates",)
)


class Fit(NamedTuple):
    labels: Indices
    model: Any
    all_labels: Indices  # in which the clusters under `min_size` have labels too


class Sample(NamedTuple):
    """Rows to cluster in place of the data."""

    distances: Distances
    rows: Indices  # of the data, which they are or stand for


def positive(value: int, name: str) -> int:
    if operator.index(value) < 1:
        raise ValueError(f"{name} must be at least 1, not {value}")
    return operator.index(value)


def draw_seeds(random_state: Seed, count: int) -> list[int]:
    """Give each resample a seed of its own, so that their order does not matter."""
    seeds = _input.random_source(random_state).randint(2**32, size=count, dtype=np.int64)
    return [*map(int, seeds)]


def _cuts(Z: Floats, ks: Sequence[int], min_size: int) -> dict[int, Fit]:
    tree, cuts = _tree.read(Z), {}
    for k in ks:
        with suppress(ValueError):  # no cut has k clusters of that size
            kept = _cut.kept_for_count(tree, k, min_size)
            labels = _cut.flatten(tree, kept, min_size)
            cuts[k] = Fit(labels, Z, labels if min_size == 1 else _cut.flatten(tree, kept))
    return cuts


class Clustering:
    """The data, read once, with a method and its options."""

    def __init__(
        self,
        job: core.Job,
        y: Data,
        method: Method,
        metric: Metric | None,
        keywords: dict[str, Any],
        *,
        n_init: int,
        min_size: int,
    ) -> None:
        if not isinstance(method, LanceWilliams) and method not in _NAMES:
            raise ValueError(f"method must be one of {_NAMES}, not {method!r}")
        self.y, self.method, self.metric = y, method, metric
        self.n_init, self.min_size = positive(n_init, "n_init"), positive(min_size, "min_size")
        self.is_tree = method != "kmeans" and method not in MEDOID_METHODS
        own = () if self.is_tree else _OWN_OPTIONS[str(method)]
        self.options = {name: keywords[name] for name in own if name in keywords}
        self.keywords = {name: keywords[name] for name in keywords if name not in own}

        switch = 'method="pam" and ' if method in _EUCLIDEAN_ONLY else ""
        if method == "kmeans" and metric is None:
            _square.refuse(y, f'pass {switch}metric="precomputed"')
        self.distances = _source.read(job, y, metric, self.keywords, switch=switch)
        self.source = self.distances.source  # or a stored copy
        self.plain_metric = self._plain_metric()
        if method == "kmeans" and self.plain_metric not in ("euclidean", "cosine"):
            raise ValueError(
                "k-means needs complete observations under the plain Euclidean or cosine "
                'metric; for other distances, use method="pam" or a linkage'
            )
        if method in MEDOID_METHODS:
            self.source = _medoids.source_for(job, self.source)
            self.may_be_medoid = self._candidates()

    def _plain_metric(self) -> str | None:
        """Return the metric's name, if it is a built-in on observations as they are."""
        measure = self.distances.measure
        if measure is None or measure.omit or self.keywords.keys() - {"nan_policy"}:
            return None
        return _nearest.definition_of(self.metric, self.keywords).name

    def _candidates(self) -> Any:
        n, given = self.source.n, self.options.get("candidates")
        if given is None:
            rows = _pam.default_candidates(self.y, self.metric, self.distances)
        else:
            rows = _pam.masked_rows(given, self.y, n)
        return np.bincount(rows, minlength=n) > 0

    def _kmeans(self, worker: Worker, X: Data, k: int, seed: Seed) -> _kmeans.KMeansResult:
        return _kmeans.kmeans(
            X,
            k,
            metric="cosine" if self.plain_metric == "cosine" else "euclidean",
            n_init=self.n_init if k > 1 else 1,
            random_state=seed,
            **worker._asdict(),
            **self.options,
        )

    def _tree_of(self, job: core.Job, distances: Distances, overwrite: bool = False) -> Floats:
        if self.method == "diana":
            return _diana.divide(job, distances)
        return _linkage.agglomerate(job, distances, self.method, self.metric, None, overwrite)

    def fit(
        self, job: core.Job, ks: Sequence[int], seed: Seed, n_threads: int | None
    ) -> dict[int, Fit]:
        """Cluster the data as the method's own function would. A tree may lack some k."""
        if self.is_tree:
            return _cuts(self._tree_of(job, self.distances), ks, self.min_size)
        fits = {}
        job.expect(len(ks))
        for k in ks:
            model: _kmeans.KMeansResult | _pam.PAMResult
            if self.method == "kmeans":
                model = self._kmeans(Worker(n_threads), self.y, k, seed)
            else:
                model = _pam.fit(
                    job,
                    self.y,
                    self.distances,
                    self.source,
                    k,
                    self.metric,
                    self.keywords,
                    method=str(self.method),
                    random_state=seed,
                    **self.options,
                )
            fits[k] = Fit(model.labels, model, model.labels)
            job.advance(1)
        return fits

    def refit(
        self,
        worker: Worker,
        sample: Sample,
        ks: Sequence[int],
        random: np.random.RandomState,
        min_size: int = 1,
    ) -> dict[int, Indices]:
        """Label a sample for each k that it allows. It may overwrite private distances."""
        source = sample.distances.source
        ks = [k for k in ks if k <= source.n]
        if self.method == "kmeans":
            X: Any = source.array
            if isinstance(X, core.SparseRows):
                from scipy.sparse import csr_array  # which the user's matrix came from

                X = csr_array((X.values, X.columns, X.starts), shape=X.shape)
            return {k: self._kmeans(worker, X, k, random).labels for k in ks}
        with worker.job() as job:
            if self.is_tree:
                Z = self._tree_of(job, sample.distances, sample.distances.is_private)
                return {k: fit.labels for k, fit in _cuts(Z, ks, min_size).items()}
            source = _medoids.source_for(job, source)
            candidates = np.flatnonzero(self.may_be_medoid[sample.rows])
            problems = (
                _medoids.Problem(source, k, candidates, row_numbers=sample.rows)
                for k in ks
                if k <= len(candidates)
            )
            return {p.k: _pam.solve(job, p, str(self.method), random).labels for p in problems}

    def share_distances(self, job: core.Job) -> None:
        """Store the distances for all resamples, if to gather one is quicker than to compute it."""
        if self.method not in _EUCLIDEAN_ONLY:  # which work on the rows themselves
            self.source = core.stored_if_cheaper(job, self.source, reads=2, budget=1 << 30)

    def resample(self, worker: Worker, rows: Indices) -> Sample:
        source, measure = self.source, self.distances.measure
        if source.is_stored or self.method in MEDOID_METHODS:
            with worker.job() as job:
                part = core.subset(job, source, rows)
            return Sample(Distances(part, part.is_stored and part.array.itemsize == 8), rows)
        assert measure is not None  # k-means and the spatial index read rows that lie together
        return Sample(Distances(measure.over(source.array[rows]), False, measure), rows)

    def bytes_to_refit(self, n_rows: float) -> float:
        """Estimate the memory that one sample takes: copies of its rows, and their distances."""
        rows = self.distances.source
        copies = 0 if rows.is_stored else 32.0 * rows.array.size * n_rows / rows.n
        return 200 * n_rows + copies + (0 if self.method == "kmeans" else 4.0 * n_rows**2)
