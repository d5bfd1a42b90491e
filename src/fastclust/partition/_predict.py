"""New rows against fitted centres."""

from typing import Any

import numpy as np

from fastclust import _input
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, Indices
from fastclust.distance import cdist
from fastclust.partition import _dataset

# For up to this many rows, against at least this many values of centres, it is faster to read
# the centres once a row than to prepare them for the filters.
_FEW_ROWS = 8
_MANY_VALUES = 1 << 14


class FixedCentres:
    """Makes finite centres read-only, so that they need be packed for the filters only once."""

    def __init__(self, centres: Floats) -> None:
        centres.flags.writeable = False
        self.centres = centres
        self.packed = None
        if 1e-30 < _dataset.magnitude(centres) < 1e30:  # within float32's range
            with core.Job(advice="Use fewer centres.") as job:
                typical = core.Dataset(centres[:: 1 + len(centres) // 64].astype(np.float32))
                self.packed = core.PackedCentres(job, _input.native(job, centres), typical)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.centres,)

    def labels(
        self, job: core.Job, matrix: _dataset.Matrix, centres: Floats, spherical: bool
    ) -> Indices | None:
        """Return None unless these are the centres, and the rows are dense and ordinary."""
        is_current = centres is self.centres and not centres.flags.writeable
        if not (self.packed and is_current and isinstance(matrix, np.ndarray) and matrix.size):
            return None
        rows = _dataset.readable(job, matrix, spherical)
        return self.packed.label_rows(job, core.Dataset(rows, spherical=spherical))


def _require_width(matrix: _dataset.Matrix, centres: Array) -> None:
    if matrix.shape[1] != centres.shape[1]:
        raise ValueError(f"expected {centres.shape[1]} columns, got {matrix.shape[1]}")


def clear_labels(
    job: core.Job, matrix: _dataset.Matrix, centres: Array, spherical: bool
) -> Indices | None:
    """Label a few rows, or return None if they are many, or if any has a close call.

    Centres of float32 may stand for others that round to them: the labels hold for those too.
    """
    is_small = 0 < len(matrix) <= _FEW_ROWS and centres.size >= _MANY_VALUES
    if not is_small or matrix.shape[1] != centres.shape[1]:
        return None
    rows = core.Dataset(_dataset.readable(job, matrix, spherical), spherical=spherical)
    return core.label_few_rows(job, rows, _input.native(job, centres, keep_float32=True))


def _label_extremes(
    job: core.Job,
    rows: _dataset.Matrix,
    centres: Floats,
    spherical: bool,
    distances: Floats | None,
) -> Indices:
    """Label finite rows of any magnitude. The centres set the scale, so no row affects another."""
    if not np.isfinite(centres).all():
        raise ValueError("the centres must be finite")
    exponent = _dataset.safe_exponent(_dataset.magnitude(centres))
    scaled_centres = _dataset.scaled(centres, exponent)
    labels = job.empty((len(rows),), np.int64)
    for block in _dataset.row_blocks(rows):
        part = rows[block]
        data = core.Dataset(part, spherical=spherical)
        near: _dataset.Matrix
        if isinstance(part, core.SparseRows):
            values = _dataset.within_reach(part.values, exponent)
            near = part.with_values(values)
        else:
            near = values = _dataset.within_reach(data.take(job, range(len(part))), exponent)
        checked = core.Dataset(near, largest=_dataset.magnitude(values))
        labels[block] = core.label_rows(job, checked, scaled_centres)
        if distances is not None:
            distances[block] = core.centre_distances(job, data, centres, labels[block])
    return labels


def nearest_centres(
    job: core.Job,
    matrix: _dataset.Matrix,
    data: Data,
    centres: Array,
    spherical: bool = False,
    distances: Floats | None = None,
) -> Indices:
    """Return each row's nearest centre, and fill `distances` with the squared distances."""
    _require_width(matrix, centres)
    if len(matrix) == 0:
        return np.empty(0, dtype=np.int64)
    if spherical:  # users may have replaced them
        centres = _dataset.unit_centres(job, centres, "the centres")
    labels = clear_labels(job, matrix, centres, spherical) if distances is None else None
    if labels is not None:
        return labels
    rows = _dataset.readable(job, matrix, spherical)
    centres = _input.native(job, centres)
    labels = core.label_rows(job, core.Dataset(rows, spherical=spherical), centres, distances)
    if labels is not None:
        return labels
    _dataset.require_usable(matrix, data, spherical)
    return _label_extremes(job, rows, centres, spherical, distances)


def all_distances(
    job: core.Job,
    matrix: _dataset.Matrix,
    data: Data,
    centres: Array,
    spherical: bool,
    *,
    dtype: str = "d",
    n_threads: int | None,
) -> Floats:
    """Return each row's distance to each centre. `cdist` widens its rows, so it gets a few."""
    _require_width(matrix, centres)
    out = job.empty((len(matrix), len(centres)), dtype)
    job.expect(len(matrix))
    is_sparse = isinstance(matrix, core.SparseRows)
    for block in [slice(None)] if is_sparse else _dataset.row_blocks(matrix):
        part = matrix if is_sparse else matrix[block]
        try:
            _dataset.require_usable(part, data, spherical)
        except ValueError:
            try:  # again, to number the row within the whole
                _dataset.require_usable(matrix, data, spherical)
            except ValueError as error:
                raise error from None
            raise
        cdist(
            part,
            centres,
            "cosine" if spherical else "euclidean",
            out=out[block],
            dtype=dtype,
            n_threads=n_threads,
        )
        job.advance(len(part))
    return out
