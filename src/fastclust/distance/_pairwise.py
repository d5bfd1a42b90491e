"""pdist, cdist and squareform."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from fastclust import _containers, _input, _sparse, _square
from fastclust._bindings import core
from fastclust._types import Array, Data, Metric, Progress
from fastclust.distance import _encoders, _metrics
from fastclust.distance._measure import Measure

_ADVICE = "Pass dtype=np.float32, or a memory map as out=; linkage needs no stored distances."
_AXES = {"no": (1, 2), "tomatrix": (1,), "tovector": (2,)}


def _output(job: core.Job, out: Array | None, dtype: DTypeLike | None, *shape: int) -> Array:
    if out is None and dtype is None:
        return job.empty(shape)
    if out is not None and not isinstance(out, np.ndarray):
        raise TypeError("out must be a NumPy array")
    wanted = np.dtype(np.float64 if dtype is None else dtype)
    if wanted not in (_input.FLOAT64, _input.FLOAT32):
        raise ValueError(f"dtype must be float64 or float32, not {wanted}")
    if out is None:
        return job.empty(shape, wanted)
    if out.shape != shape:
        raise ValueError(f"Output array has incorrect shape: {out.shape}, not {shape}")
    if out.dtype != wanted:
        raise ValueError(f"Output array must be of type {wanted}, or dtype= must name its type")
    if not out.flags.carray:
        raise ValueError("Output array must be C-contiguous, aligned and writable")
    return out


def _apart_from(out: Array | None, rows: Any) -> Any:
    """Sparse rows are a private copy already."""
    overlaps = (
        out is not None and isinstance(rows, np.ndarray) and np.may_share_memory(out, rows)
    )
    return rows.copy() if overlaps else rows


def rows_for_callable(data: Data) -> Array:
    """A user's function sees rows in their own dtype, text and objects too."""
    if _sparse.is_sparse(data) or isinstance(data, core.SparseRows):
        raise ValueError(
            "a function as the metric needs dense rows; for sparse ones, name a metric"
        )
    _containers.require_readable(data)
    if np.ma.is_masked(data):
        rows = _input.real_matrix(data)
    elif _containers.column_names(data) is None:
        rows = np.asarray(_containers.as_array(data))
    else:
        rows = _containers.as_frame(data).to_numpy()
    _containers.require_two_axes(rows, data)
    return rows


def bind_keywords(
    metric: Callable[..., float], tables: list[Array], keywords: dict[str, Any]
) -> Callable[[Array, Array], float]:
    keywords = dict(keywords)
    policy = keywords.pop("nan_policy", "propagate")
    if policy != "propagate" and _metrics.apply_nan_policy(policy, tables, tables):
        raise ValueError('nan_policy="omit" needs a built-in metric, to know how to rescale')
    return (lambda u, v: metric(u, v, **keywords)) if keywords else metric


def call_on_pairs(
    job: core.Job,
    function: Callable[[Array, Array], float],
    a: Array,
    b: Array | None,
    out: Array,
) -> Array:
    job.expect(out.size)
    flat, at = out.reshape(-1), 0
    others = list(a if b is None else b)
    for i, u in enumerate(a):
        for v in others[i + 1 :] if b is None else others:
            flat[at] = function(u, v)
            at += 1
        job.advance(len(others) - i - 1 if b is None else len(others))
    return out


def condensed(
    job: core.Job,
    X: Data,
    metric: Metric,
    keywords: dict[str, Any],
    out: Array | None = None,
    dtype: DTypeLike | None = None,
) -> Array:
    metric = _metrics.prefer_name(metric, keywords)
    if callable(metric):
        rows = _apart_from(out, rows_for_callable(X))
        out = _output(job, out, dtype, len(rows) * (len(rows) - 1) // 2)
        return call_on_pairs(job, bind_keywords(metric, [rows], keywords), rows, None, out)
    measure, (table,) = _metrics.fit(job, metric, (X,), keywords)
    rows = _apart_from(out, measure.encode(job, table))
    out = _output(job, out, dtype, len(rows) * (len(rows) - 1) // 2)
    core.pdist(job, measure.over(rows), out)
    gaps = _metrics.overlooked_rows(measure, table)
    if gaps is not None:
        start = 0
        for i, has_gap in enumerate(gaps):
            later = gaps[i + 1 :]
            out[start : start + len(later)][later | has_gap] = np.nan
            start += len(later)
    return out


def pdist(
    X: Data,
    metric: Metric | None = None,
    *,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
    **kwargs: Any,
) -> Array:
    """Compute the distance between every two rows.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n, d)
    metric : str or callable, optional
        Any of SciPy's metrics, ``"mismatches"``, ``"gower"``, ``"haversine"``, ``"spearman"``,
        ``"hellinger"``, or a function of two rows. By default Euclidean, and then an `X` that
        looks like a distance matrix is an error.
    out : ndarray of shape (n * (n - 1) // 2,), optional
        Where to write; it may be a memory map.
    dtype : float64 or float32
        Distances are computed in float64, and rounded to this.
    n_threads : int, optional
        By default, every core that the process may use.
    progress : bool or callable
        True for a bar, or a function ``(done, total)``.
    **kwargs
        The metric's keywords: ``w``, ``p``, ``V``, ``VI``, ``ddof``, ``kinds``, ``ranges``. Also
        ``nan_policy``: ``"propagate"`` (the default), ``"raise"``, or ``"omit"``, which drops a
        pair's missing columns and scales sums up to the full width.

    Returns
    -------
    ndarray of shape (n * (n - 1) // 2,)
        The condensed vector: d(0, 1), d(0, 2), ..., d(n - 2, n - 1).
    """
    if metric is None:
        _square.refuse(X, "squareform gives its condensed vector")
        metric = "euclidean"
    with core.Job(n_threads, progress, _ADVICE) as job:
        return condensed(job, X, metric, kwargs, out, dtype)


def _between(
    job: core.Job,
    measure: Measure,
    first: Any,
    second: Any,
    out: Array | None,
    dtype: DTypeLike | None,
) -> Array:
    # A few queries would spend most of their time on a normalized copy of the other table.
    normalize = measure.encode is _encoders.plain_unit_rows and isinstance(first, np.ndarray)
    encode = _input.native if normalize else measure.encode
    a = encode(job, first)
    b = encode(job, second)
    if out is not None:
        a = _apart_from(out, a)
        b = _apart_from(out, b)
    out = _output(job, out, dtype, len(a), len(b))
    core.cdist(job, a, measure.over(b), out, normalize=normalize)
    if measure.is_blind_to_nan:
        _metrics.propagate_nan(measure, first, out)
        _metrics.propagate_nan(measure, second, out.T)
    return out


def cdist(
    XA: Data,
    XB: Data,
    metric: Metric = "euclidean",
    *,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
    **kwargs: Any,
) -> Array:
    """Compute the distance from every row of `XA` to every row of `XB`.

    Arguments are those of `pdist`. Variances, covariances, ranges and levels are estimated from
    both tables together. Frames that have the same columns are matched by name.

    Returns
    -------
    ndarray of shape (len(XA), len(XB))
    """
    with core.Job(n_threads, progress, _ADVICE) as job:
        metric = _metrics.prefer_name(metric, kwargs)
        if callable(metric):
            XB = _containers.in_order_of(XA, XB)
            a, b = (_apart_from(out, rows_for_callable(X)) for X in (XA, XB))
            _metrics.require_same_width(a, b)
            out = _output(job, out, dtype, len(a), len(b))
            return call_on_pairs(job, bind_keywords(metric, [a, b], kwargs), a, b, out)
        measure, (first, second) = _metrics.fit(job, metric, (XA, XB), kwargs)
        return _between(job, measure, first, second, out, dtype)


def _contiguous(array: Array) -> Array:
    if array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative:
        return array
    _input.reserve(array.size, 1)
    return array.astype(array.dtype.newbyteorder("="), order="C")


def squareform(
    X: Data, force: Literal["no", "tomatrix", "tovector"] = "no", checks: bool = True
) -> Array:
    """Turn a condensed vector into a square matrix, or the reverse, keeping the dtype.

    Parameters
    ----------
    X : array of shape (n * (n - 1) // 2,) or (n, n)
    force : {"no", "tomatrix", "tovector"}
        Insist on one direction.
    checks : bool
        Require a matrix to be symmetric with a zero diagonal, up to rounding. Either way, its
        upper triangle is returned.
    """
    if force != "no" and str(force).lower() not in _AXES:
        raise ValueError(f'force must be "no", "tomatrix" or "tovector", not {force!r}')
    array = X if core.is_ready(X) else _contiguous(_square.as_matrix(X))
    n, axes = len(array) if array.ndim else 0, array.ndim
    is_shaped = axes == 1 or (axes == 2 and array.shape[1] == n)
    if not is_shaped or (force != "no" and axes not in _AXES[force.lower()]):
        raise ValueError(
            f"expected a condensed vector or a square matrix, as force={force!r} allows, "
            f"but got shape {array.shape}"
        )
    with core.Job() as job:
        if checks and axes == 2:
            return _square.condense(job, array)
        return core.reshape_triangle(job, array, n if axes == 2 else _input.points_in(n))
