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
from fastclust.distributed._dataset import Dataset, Reader
from fastclust.partition import _dataset, _kmeans, _lloyd, _predict, _starts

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
    grid: _lloyd.Grid


def _bounds_beside(block: Array, k: int) -> _Bounds:
    """Taking the block as an argument makes Dask choose the worker that holds it."""
    return _Bounds(core.bounds_size(len(block), block.shape[1], k))


def _step(
    report: Callable[[_lloyd.LocalAssigner, Floats], Any],
    plan: _Plan,
    centres: Floats,
    block: Array,
    weights: Array | None,
    bounds: _Bounds,
) -> Any:
    with bounds.lock, core.Job(1, advice=_ADVICE) as job:
        data = plan.reader(job, block, weights)
        centres = _input.native(job, centres)  # arrays off the network may be unaligned
        if bounds.lloyd is None:  # copies of every block might outgrow the workers' memory
            bounds.lloyd = core.Lloyd(job, data, len(centres), plan.grid, keep_copies=False)
        local = _lloyd.LocalAssigner(job, bounds.lloyd, data)
        if bounds.centres is None or not np.array_equal(bounds.centres, centres):
            bounds.centres = None  # in case the step fails
            local.totals(centres)
            bounds.centres = centres
        return report(local, centres)


def _totals(local: _lloyd.LocalAssigner, _centres: Floats) -> Floats:
    return local.lloyd.totals.copy()


def _sizes_and_inertia(local: _lloyd.LocalAssigner, centres: Floats) -> Floats:
    labels, inertia = local.measure(centres)
    return np.append(np.bincount(labels, local.data.weights, len(centres)), inertia)


def _farthest(count: int, parts: list[_lloyd.FarRows]) -> _lloyd.FarRows:
    distances, rows, weights, labels = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(-distances, kind="stable")[:count]
    return _lloyd.FarRows(distances[order], rows[order], weights[order], labels[order])


class _Scattered:
    """An Assigner of the blocks of a Dask array."""

    def __init__(self, data: Dataset, k: int) -> None:
        self.plan = _Plan(data.reader, data.scale.grid)
        bounds = dask.persist(*(task(_bounds_beside, part, k) for part, _ in data.blocks))
        self.sides = list(zip(data.blocks.parts, data.weights, bounds, strict=True))

    def step(self, centres: Floats, report: Any, combine: Any = sum) -> Any:
        # The centres go with each task, as a task of their own would cost a hop.
        step = partial(_step, report, self.plan, centres)
        return gather(combine, [task(step, *side) for side in self.sides])

    def totals(self, centres: Floats) -> Floats:
        return np.asarray(self.step(centres, _totals))

    def far_rows(self, centres: Floats, count: int) -> _lloyd.FarRows:
        report = partial(_lloyd.LocalAssigner.far_rows, count=count)
        return _lloyd.FarRows(*self.step(centres, report, partial(_farthest, count)))

    def measure(self, centres: Floats) -> tuple[Floats, float]:
        summary = self.step(centres, _sizes_and_inertia)
        return summary[:-1], float(summary[-1])


class _Problem(Dataset):
    def assigner(self, job: core.Job, k: int) -> _Scattered:
        return _Scattered(self, k)


def _label_block(block: Array, centres: Floats, spherical: bool, block_info: Any) -> Indices:
    span = slice(*block_info[0]["array-location"][0])
    with core.Job(1, advice=_ADVICE) as job, counting_from(span):
        return _predict.nearest_centres(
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
    spherical = _dataset.is_spherical(metric)
    count = _starts.count_starts(init, n_init, ("k-means||", "random"))
    max_iter, columns = _starts.check_limits(max_iter, tol), _containers.column_names(X)
    blocks, random = Blocks.of_observations(X, metric), _input.random_source(random_state)
    metric = metric or "euclidean"
    sample_weight = aligned(sample_weight, X, "sample_weight")
    k = _input.cluster_count(n_clusters, blocks.n)
    with core.Job(None, progress, "Use fewer clusters.") as job:
        given = _starts.given_starts(
            job, init, blocks.array, columns, k, count, random, spherical
        )
        problem = _Problem(blocks, sample_weight, spherical)
        if given is not None:
            starts = (_dataset.within_reach(start, problem.scale.exponent) for start in given)
        else:
            seed = _seeding.random_centres if init == "random" else _seeding.scalable_centres
            starts = (seed(problem, k, random) for _ in range(count))
        run = _lloyd.best_run(job, problem, starts, count, max_iter, tol)
    return DistributedKMeansResult(
        run.centres,
        _labels(blocks.array, run.centres, metric),
        run.inertia,
        run.n_iter,
        run.converged,
        metric,
        columns,
        sizes=_dataset.scaled(run.members, -problem.scale.weight_exponent),
    )
