"""What a k-medoids fit keeps in order to measure new rows against its medoids."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastclust import _containers, _input, _sparse, _square, _table
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, Indices, Metric
from fastclust.distance import _gower, _metrics, _pairwise
from fastclust.distance._measure import Measure
from fastclust.distance._source import Distances

Ruler = Callable[[core.Job, Data], Floats]  # from new data to distances of shape (m, k)

_BLOCK = 1 << 20  # values of sparse rows that are made dense at a time, after a dense fit


def definition_of(metric: Metric | None, keywords: dict[str, Any]) -> _metrics.Definition:
    """Return the built-in metric that observations were read with."""
    name = _metrics.prefer_name(metric, keywords) if callable(metric) else metric
    return _metrics.look_up(name or "euclidean")


def _aligned(rows: Array, new: Data, names: list[Hashable] | None, width: int) -> Array:
    order = _table.column_order(_containers.column_names(new), names)
    if order is None and rows.shape[1] != width:
        raise ValueError(f"expected {width} columns, got {rows.shape[1]}")
    return rows if order is None else rows[:, order]


def _dense_blocks(new: Data, training: Array) -> Iterator[tuple[int, Data]]:
    """Yield each block after the number of its first row. Dense rows are one block."""
    if not _sparse.is_sparse(new):
        yield 0, new
        return
    matrix = _sparse.canonical(new)
    m, d = matrix.shape
    # A search builds an index of the training rows for each block, so a block is no smaller.
    step = 1 + max(_BLOCK, training.size) // max(d, 1)
    for first in range(0, max(m, 1), step):
        _input.reserve(min(step, m) * d, 1)
        yield first, matrix[first : first + step].toarray()


def stacked(job: core.Job, blocks: Sequence[Array]) -> Array:
    if len(blocks) == 1:
        return blocks[0]
    job.require(sum(block.nbytes for block in blocks))
    return np.concatenate(blocks)


@dataclass(frozen=True)
class Precomputed:
    medoids: Indices
    n: int
    names: list[str] | None = None  # of the training rows

    def __call__(self, job: core.Job, new: Data) -> Floats:
        distances = _square.to_points(new, self.n, self.names)
        return _input.native(job, distances[:, self.medoids])


@dataclass(frozen=True)
class UsersMetric:
    metric: Callable[..., float]
    keywords: dict[str, Any]
    names: list[Hashable] | None
    medoids: Array

    def __call__(self, job: core.Job, new: Data) -> Floats:
        blocks = _dense_blocks(new, self.medoids)
        return stacked(job, [self._distances(job, block) for _, block in blocks])

    def _distances(self, job: core.Job, new: Data) -> Floats:
        width = self.medoids.shape[1]
        rows = _aligned(_pairwise.rows_for_callable(new), new, self.names, width)
        function = _pairwise.bind_keywords(self.metric, [rows], self.keywords)
        out = job.empty((len(rows), len(self.medoids)))
        return _pairwise.call_on_pairs(job, function, rows, self.medoids, out)


@dataclass(frozen=True)
class Encoded:
    """Medoids as a fitted measure reads them."""

    measure: Measure
    rows: Floats

    def __call__(self, job: core.Job, table: Any) -> Floats:
        rows = self.measure.encode(job, table)
        out = job.empty((len(rows), len(self.rows)))
        core.cdist(job, rows, self.measure.over(self.rows), out)
        _metrics.propagate_nan(self.measure, table, out)
        return out


@dataclass(frozen=True)
class BuiltInMetric:
    metric: str
    nan_policy: str
    names: list[Hashable] | None
    width: int
    medoids: Encoded
    for_gaps: Encoded | None  # if values may be omitted, but no training row lacked any

    def read(self, new: Data) -> Iterator[tuple[int, Any]]:
        """Yield the new rows in tables like the training one, each after its first row's number."""
        if isinstance(self.medoids.rows, core.SparseRows):
            yield 0, self._checked(new, _sparse.rows(new))
            return
        if self.nan_policy == "raise" and _sparse.is_sparse(new):
            # All at once, so that the error has the right row.
            _metrics.apply_nan_policy("raise", [new], [_sparse.rows(new)])
        for first, block in _dense_blocks(new, self.medoids.rows):
            yield first, self._checked(block, _metrics.look_up(self.metric).read(block))

    def _checked(self, new: Data, table: Any) -> Any:
        if self.nan_policy == "raise":
            _metrics.apply_nan_policy("raise", [new], [table])
        if isinstance(self.medoids.measure.encode, _gower.Encoder):  # it matches columns itself
            table = table if isinstance(table, _table.Table) else _table.read_table(new)
        else:
            table = _input.real_matrix(new) if isinstance(table, _table.Table) else table
            table = _aligned(table, new, self.names, self.width)
        return table

    def __call__(self, job: core.Job, new: Data) -> Floats:
        return stacked(job, [self._distances(job, table) for _, table in self.read(new)])

    def _distances(self, job: core.Job, table: Any) -> Floats:
        distances = self.medoids(job, table)
        if self.for_gaps and (gaps := _metrics.missing_cells(table).any(axis=1)).any():
            distances[gaps] = self.for_gaps(job, table)[gaps]
        return distances


def _encoded(
    job: core.Job, measure: Measure, table: Any, medoids: Indices, omit: bool
) -> Encoded:
    if measure.formula in ("hamming_bits", "mismatches_bits"):  # new rows need not be binary
        measure = Measure(measure.formula.removesuffix("_bits"), omit=omit)
    elif measure.formula == "gower":
        measure = _gower.capped(measure)
    if isinstance(table, _table.Table):
        return Encoded(measure, measure.encode(job, table)[medoids])
    return Encoded(measure, measure.encode(job, table[medoids]))


def ruler(
    job: core.Job,
    y: Data,
    metric: Metric | None,
    keywords: dict[str, Any],
    distances: Distances,
    medoids: Indices,
) -> Ruler:
    names, measure, table = _containers.column_names(y), distances.measure, distances.table
    if measure is None and callable(metric) and not _input.is_flat(y):
        return UsersMetric(metric, keywords, names, _pairwise.rows_for_callable(y)[medoids])
    if measure is None:
        return Precomputed(medoids, distances.source.n, _square.point_names(y))
    definition, keywords = definition_of(metric, keywords), dict(keywords)
    policy, for_gaps = keywords.pop("nan_policy", "propagate"), None
    # Gower omits missing values as it is.
    has_second_form = not (definition.needs_whole_rows or definition.weighs_kinds)
    if policy == "omit" and not measure.omit and has_second_form:
        omitting = definition.fit(_metrics.Sample(job, y, [table], True), **keywords)
        for_gaps = _encoded(job, omitting, table, medoids, omit=True)
    encoded = _encoded(job, measure, table, medoids, omit=False)
    return BuiltInMetric(definition.name, policy, names, table.shape[1], encoded, for_gaps)
