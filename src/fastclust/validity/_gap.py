"""The gap statistic (Tibshirani, Walther and Hastie 2001).

gap(k) = E log W*(k) - log W(k), where W is the dispersion within k clusters of the data, and W*
that of reference data with no clusters. Where distance is a norm of the difference, that is
uniform in the box of the principal components. Other data has no such box, and is shuffled.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from fastclust import _input, _table
from fastclust._bindings import core
from fastclust._types import Array, Floats, Indices, Seed
from fastclust.distance import _pairwise, _source
from fastclust.distance._measure import Measure
from fastclust.distance._moments import products
from fastclust.distance._source import Distances
from fastclust.validity import _coordinates, _pairs, _tasks
from fastclust.validity._centroids import Centroids
from fastclust.validity._methods import Clustering, Fit, Sample, draw_seeds
from fastclust.validity._partition import Partition, ratio

_Reference: TypeAlias = Callable[[core.Job, np.random.RandomState], Sample]
_ROUNDING = 1e-9  # all that is left of the error if every reference is the data reordered
_CLEAR_LEAD = 3  # standard errors, by which a larger k overrules the first local best

# The formulas that sum a power of each column's difference. Minkowski's power is the measure's.
_POWERS = {"cityblock": 1, "euclidean": 2, "sqeuclidean": 2, "chebyshev": np.inf}
_NORMS = (*_POWERS, "minkowski", "minkowski_cube")


def require_observations(clustering: Clustering) -> None:
    has_rows = callable(clustering.metric) and not _input.is_flat(clustering.y)
    if clustering.distances.measure is None and not has_rows:
        raise ValueError(
            "the gap statistic draws reference data like the observations, so it needs those "
            'and their metric; with distances alone, pass criterion="silhouette"'
        )


def _euclidean(points: Floats) -> Distances:
    measure = Measure("euclidean")
    return Distances(measure.over(points), False, measure)


def _uniform(n: int, sides: Floats, job: core.Job, random: np.random.RandomState) -> Sample:
    return Sample(_euclidean(random.random_sample((n, len(sides))) * sides), np.arange(n))


def _uniform_in_columns(
    measure: Measure,
    edges: Floats,
    is_missing: Array,
    job: core.Job,
    random: np.random.RandomState,
) -> Sample:
    """`edges` has a column for each edge of the box. Gaps stay where they are."""
    n = len(is_missing)
    rows = products(job, random.random_sample((n, edges.shape[1])), edges)
    rows[is_missing] = np.nan
    return Sample(Distances(measure.over(rows), False, measure), np.arange(n))


def _box_in_columns(job: core.Job, distances: Distances) -> _Reference | None:
    """Return the box, turned back to the data's own axes, on which other norms depend."""
    measure, rows = distances.measure, distances.source.array
    if measure is None or measure.formula not in _NORMS or not isinstance(rows, np.ndarray):
        return None
    is_missing = np.isnan(rows)
    whole = rows[~is_missing.any(axis=1)]
    if 2 * len(whole) < len(rows):  # too few to show the box
        return None
    if ((whole == whole.min(axis=0)) | (whole == whole.max(axis=0))).all():
        return None  # flags, between which a norm only counts mismatches
    weights = np.ones(rows.shape[1]) if measure.weights is None else measure.weights
    with np.errstate(all="ignore"):
        factors = np.sign(weights) * weights ** (1 / _POWERS.get(measure.formula, measure.p))
        shifted = np.where(weights == 0, 0, whole - whole[0])
        points = shifted * factors
    if not np.isfinite(points).all():
        return None
    scores = _coordinates.principal_components(job, points, min(points.shape)).coordinates
    # The scores are orthogonal, so each column is regressed on each of them alone.
    squares = np.square(scores).sum(axis=0)
    sides = np.ptp(scores, axis=0) / np.where(squares > 0, squares, 1)
    edges = products(job, shifted.T, (scores * sides).T)
    return partial(_uniform_in_columns, measure, edges, is_missing)


def _shuffling(is_missing: Array, random: np.random.RandomState) -> Indices:
    """Gaps stay where they are, so that the same rows can be compared as in the data."""
    order = np.arange(len(is_missing))
    order[~is_missing] = random.permutation(order[~is_missing])
    return order


def _shuffled_sparse(table: core.SparseRows, random: np.random.RandomState) -> core.SparseRows:
    """Send the non-zeros of each column to distinct random rows."""
    n, order = len(table), np.argsort(table.columns, kind="stable")
    columns = table.columns[order].astype(np.int64)
    rows = random.randint(n, size=len(order), dtype=np.int64)
    _, starts, counts = np.unique(columns, return_index=True, return_counts=True)
    is_crowded = 8 * counts > n  # drawing again would take long to find these free rows
    for start, count in zip(starts[is_crowded], counts[is_crowded], strict=True):
        rows[start : start + count] = random.permutation(n)[:count]
    while True:
        by_row = np.lexsort((columns, rows))
        clashes = by_row[1:][(np.diff(rows[by_row]) == 0) & (np.diff(columns[by_row]) == 0)]
        if not len(clashes):
            break
        rows[clashes] = random.randint(n, size=len(clashes))
    starts = np.searchsorted(rows[by_row], np.arange(n + 1))
    return core.SparseRows(starts, columns[by_row], table.values[order][by_row], table.shape[1])


def _shuffled_table(table: Any, random: np.random.RandomState) -> Any:
    if isinstance(table, core.SparseRows):
        return _shuffled_sparse(table, random)
    if isinstance(table, _table.Table):
        return replace(table, columns=[c[_shuffling(c.missing, random)] for c in table.columns])
    is_missing = _table.missing_in(table)
    orders = np.column_stack([_shuffling(column, random) for column in is_missing.T])
    return np.take_along_axis(table, orders, axis=0)


def _measurable_rows(job: core.Job, measure: Measure, rows: Floats) -> Indices:
    """List the rows that have a distance to themselves; under cosine, one of zeros has none."""
    own = []
    for first in range(0, len(rows), 128):
        block = rows[first : first + 128]
        square = job.empty((len(block), len(block)))
        core.cdist(job, block, measure.over(block), square)
        own.append(np.isfinite(square.diagonal()))
    return np.flatnonzero(np.concatenate(own))


def _shuffled(clustering: Clustering, job: core.Job, random: np.random.RandomState) -> Sample:
    measure, metric = clustering.distances.measure, clustering.metric
    if measure is None:
        assert callable(metric)
        table = _shuffled_table(_pairwise.rows_for_callable(clustering.y), random)
        source = _source.from_observations(job, table, metric, clustering.keywords).source
        return Sample(Distances(source), np.arange(source.n))
    encoded = measure.encode(job, _shuffled_table(clustering.distances.table, random))
    rows = _measurable_rows(job, measure, encoded)
    return Sample(Distances(measure.over(encoded[rows]), False, measure), rows)


def _log_dispersions(
    job: core.Job, distances: Distances, labels: Sequence[Indices], *, is_euclidean: bool
) -> Floats:
    """W is the sum of squares, or else that of the distances in each cluster over its size.

    It is taken for each row, since a reference may have fewer.
    """
    partitions = [*map(Partition, labels)]
    if is_euclidean:
        points = distances.source.array
        totals = [Centroids(job, points, points, p).sum_of_squares().within for p in partitions]
    else:
        sums = _pairs.sums_of_several(job, distances, distances.source, partitions)
        pairs = zip(partitions, sums, strict=True)
        totals = [float((p.totals(each.within) / p.sizes).sum()) for p, each in pairs]
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(np.array(totals) / distances.source.n))


def gaps(
    job: core.Job,
    clustering: Clustering,
    fits: dict[int, Fit],
    n_resamples: int,
    random_state: Seed,
    n_threads: int | None,
) -> tuple[Floats, Floats]:
    """Return each k's gap and its standard error.

    To leave out the clusters under `min_size` would flatter deep cuts, so here they count, and
    the references are cut into as many.
    """
    distances, labels = clustering.distances, [fit.all_labels for fit in fits.values()]
    ks = [max(k, int(each.max()) + 1) for k, each in zip(fits, labels, strict=True)]
    points = _coordinates.euclidean_points(distances)
    if points is None:
        reference = _box_in_columns(job, distances) or partial(_shuffled, clustering)
    else:
        points = _coordinates.principal_components(job, points, min(points.shape)).coordinates
        distances = _euclidean(points)
        reference = partial(_uniform, len(points), np.ptp(points, axis=0))
    is_euclidean = points is not None or clustering.plain_metric == "euclidean"
    log_dispersions = partial(_log_dispersions, is_euclidean=is_euclidean)
    observed = log_dispersions(job, distances, labels)

    def simulate(worker: _tasks.Worker, seed: int) -> Floats:
        random, logs = np.random.RandomState(seed), np.full(len(ks), np.nan)
        with worker.job() as own_job:
            sample = reference(own_job, random)
            if found := clustering.refit(worker, sample, ks, random):
                values = log_dispersions(own_job, sample.distances, [*found.values()])
                logs[np.isin(ks, [*found])] = values
        return logs

    seeds = draw_seeds(random_state, n_resamples)
    bytes_each = clustering.bytes_to_refit(distances.source.n)
    with _tasks.results(job, simulate, seeds, n_threads, bytes_each) as simulated:
        logs = np.array([*simulated])
    is_valid = np.isfinite(logs)  # a reference may lack k clusters, or fit in them exactly
    counts = is_valid.sum(axis=0)
    expected = ratio(logs.sum(axis=0, where=is_valid), counts)
    squares = np.square(logs - expected).sum(axis=0, where=is_valid)
    return expected - observed, np.sqrt(ratio(squares * (counts + 1), counts * (counts - 1)))


def best_place(gap: Floats, error: Floats) -> int:
    """Return the first k that the next does not beat by a standard error, nor any by far.

    The first half is the paper's rule. Alone, it stops at any dip: at 1 for clusters on a grid.
    """
    error = np.maximum(error, _ROUNDING)
    for at in range(len(gap) - 1):
        is_beaten = gap[at + 1] - error[at + 1] > gap[at]
        if not is_beaten and not (gap[at:] - _CLEAR_LEAD * error[at:] > gap[at]).any():
            return at
    return len(gap) - 1
