"""k-means on Dask arrays: the local loop, with a task for each block in each step."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import dask
import numpy as np

from fastclust import _calls, _containers, _input, _table
from fastclust._bindings import core
from fastclust._labels import aligned
from fastclust._types import Array, Data, Floats, Indices, KMeansMetric, Progress, Seed
from fastclust.distributed import _seeding
from fastclust.distributed._blocks import (
    Blocks,
    DaskArray,
    counting_from,
    gather,
    row_array,
    task,
)
from fastclust.distributed._sample import Reader, Sample
from fastclust.partition import _kmeans, _lloyd, _sample, _starts

_ADVICE = "Use smaller chunks."


class _Bounds:
    """What a block remembers of its last step, kept on a worker and updated in place.

    It saves time and changes no result, so tasks stay pure. A copy starts blank, as does one
    that Dask has spilled to disk, or made anew after losing a worker.
    """

    def __init__(self, size: int = 0) -> None:
        self.size = size
        self.lock = threading.Lock()
        self.lloyd: core.Lloyd | None = None
        self.centres: Floats | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.size,)

    def __sizeof__(self) -> int:
        return self.size


@dataclass(frozen=True)
class _Plan:
    reader: Reader
    largest: float
    grid: _lloyd.Grid


def _bounds_beside(block: Array, k: int) -> _Bounds:
    """Taking the block as an argument makes Dask choose the worker that holds it."""
    return _Bounds(core.bounds_size(len(block), block.shape[1], k))


def _step(
    report: Callable[[_lloyd.Local, Floats], Any],
    plan: _Plan,
    centres: Floats,
    block: Array,
    weights: Array | None,
    bounds: _Bounds,
) -> Any:
    with bounds.lock, core.Job(1, advice=_ADVICE) as job:
        rows, weights = plan.reader(job, block, weights)
        centres = _input.native(job, centres)  # arrays off the network may be unaligned
        if bounds.lloyd is None:
            bounds.lloyd = core.Lloyd(job, rows, len(centres), plan.largest, plan.grid)
        local = _lloyd.Local(job, bounds.lloyd, rows, weights)
        if bounds.centres is None or not np.array_equal(bounds.centres, centres):
            bounds.centres = None  # in case the step fails
            local.totals(centres)
            bounds.centres = centres
        return report(local, centres)


def _totals(local: _lloyd.Local, _centres: Floats) -> Floats:
    return local.lloyd.totals.copy()


def _sizes_and_inertia(local: _lloyd.Local, centres: Floats) -> Floats:
    labels, inertia = local.measure(centres)
    return np.append(np.bincount(labels, local.weights, len(centres)), inertia)


def _farthest(count: int, parts: list[_lloyd.Strays]) -> _lloyd.Strays:
    gaps, rows, weights, labels = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(-gaps, kind="stable")[:count]
    return _lloyd.Strays(gaps[order], rows[order], weights[order], labels[order])


class _Scattered:
    """An Assigner of the blocks of a Dask array."""

    def __init__(self, sample: Sample, k: int) -> None:
        self.plan = _Plan(sample.reader, sample.largest, sample.grid)
        bounds = dask.persist(*(task(_bounds_beside, part, k) for part, _ in sample.blocks))
        self.sides = list(zip(sample.blocks.parts, sample.weights, bounds, strict=True))

    def step(self, centres: Floats, report: Any, combine: Any = sum) -> Any:
        # The centres go with each task, as a task of their own would cost a hop.
        step = partial(_step, report, self.plan, centres)
        return gather(combine, [task(step, *side) for side in self.sides])

    def totals(self, centres: Floats) -> Floats:
        return np.asarray(self.step(centres, _totals))

    def strays(self, centres: Floats, count: int) -> _lloyd.Strays:
        report = partial(_lloyd.Local.strays, count=count)
        return _lloyd.Strays(*self.step(centres, report, partial(_farthest, count)))


def _label_block(block: Array, centres: Floats, spherical: bool, block_info: Any) -> Indices:
    span = slice(*block_info[0]["array-location"][0])
    with core.Job(1, advice=_ADVICE) as job, counting_from(span):
        return _kmeans.nearest_centres(
            job, _input.real_matrix(block), block, centres, spherical
        )


def _labels(X: DaskArray, centres: Floats, metric: str) -> DaskArray:
    if X.shape[1] != centres.shape[1]:
        raise ValueError(f"expected {centres.shape[1]} columns, got {X.shape[1]}")
    return X.map_blocks(
        _label_block,
        centres=centres,
        spherical=metric == "cosine",
        drop_axis=1,
        meta=np.empty(0, np.int64),
    )


@dataclass(frozen=True, eq=False, repr=False)
class DistributedKMeansResult(_kmeans.KMeansResult):
    """A `KMeansResult` whose `labels` are a lazy Dask array.

    Attributes
    ----------
    sizes : ndarray of shape (n_clusters,)
        The rows, or the weight, in each cluster.
    """

    labels: DaskArray
    sizes: Floats = field(kw_only=True)

    def predict(self, X: Data, **options: Any) -> Any:
        """Return each row's nearest centre; lazily, if `X` is a Dask collection."""
        if dask.is_dask_collection(X):
            order = _table.column_order(_containers.column_names(X), self._columns)
            rows = row_array(X if order is None else X[self._columns])
            return _labels(rows, self.centers, self.metric)
        return super().predict(X, **options)


@_calls.suggests_keywords
def kmeans(
    X: Data,
    n_clusters: int,
    *,
    init: Literal["k-means||", "random"] | Data | Callable[..., Data] = "k-means||",
    n_init: int | Literal["auto"] = "auto",
    max_iter: int = 300,
    tol: float = 1e-4,
    sample_weight: Data = None,
    metric: KMeansMetric | None = None,
    random_state: Seed = None,
    progress: Progress = False,
) -> DistributedKMeansResult:
    """Run k-means on a Dask array.

    From the same starting centres, the centres and labels are those of `fastclust.kmeans`, bit
    for bit, however the array is chunked.

    Parameters
    ----------
    X : Dask array of shape (n, d)
        It is read once an iteration, so persist it if it fits in the cluster's memory.
    n_clusters : int
    init : {"k-means||", "random"}, array of shape (n_clusters, d), or callable
    sample_weight : Dask array of shape (n,), optional
    n_init, max_iter, tol, metric, random_state, progress
        As in `fastclust.kmeans`.
    """
    spherical = _sample.is_spherical(metric)
    starts = _starts.count_starts(init, n_init, ("k-means||", "random"))
    max_iter, columns = _starts.check_limits(max_iter, tol), _containers.column_names(X)
    blocks, random = Blocks.of_observations(X, metric), _input.random_source(random_state)
    metric = metric or "euclidean"
    sample_weight = aligned(sample_weight, X, "sample_weight")
    k = _input.cluster_count(n_clusters, blocks.n)
    with core.Job(None, progress, "Use fewer clusters.") as job:
        given = _starts.given_starts(
            job, init, blocks.array, columns, k, starts, random, spherical
        )
        sample = Sample(blocks, sample_weight, spherical)
        reader, tolerance = sample.reader, tol * sample.variance
        job.expect(starts * max_iter)
        fits = []
        for start in range(starts):
            if given is not None:
                centres = _sample.within_reach(given[start], reader.exponent)
            elif init == "random":
                centres = _seeding.random_centres(sample, k, random)
            else:
                centres = _seeding.scalable_centres(sample, k, random)
            rows = _Scattered(sample, k)
            run = _lloyd.iterate(
                job, rows, sample.grid, centres, max_iter, tolerance, spherical
            )
            fits.append((run, rows.step(run.centres, _sizes_and_inertia)))
    run, summary = min(fits, key=lambda fit: fit[1][-1])
    _kmeans.warn_of_empty(k, run.n_empty)
    centres = _sample.scaled(run.centres, -reader.exponent)
    return DistributedKMeansResult(
        centres,
        _labels(blocks.array, centres, metric),
        _kmeans.true_inertia(
            summary[-1], 2 * reader.exponent + reader.weight_exponent, spherical
        ),
        run.n_iter,
        run.converged,
        metric,
        columns,
        sizes=_sample.scaled(summary[:-1], -reader.weight_exponent),
    )
