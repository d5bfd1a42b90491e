"""Where k-means starts, how often, and when it must stop."""

import math
import operator
from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np

from fastclust import _calls, _containers, _input, _sparse, _table
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, Indices
from fastclust.partition import _dataset

Names: TypeAlias = list[Hashable] | None


def _at_least_one(value: Any, name: str) -> int:
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if count < 1:
        raise ValueError(f"{name} must be at least 1, not {count}")
    return count


def check_limits(max_iter: int, tol: float) -> int:
    """Return `max_iter`, capped so that progress can count to it."""
    if not 0 <= tol < math.inf:
        raise ValueError(f"tol must be finite and at least 0, not {tol}")
    return min(_at_least_one(max_iter, "max_iter"), 2**32)


def count_starts(init: Any, n_init: int | str, seedings: tuple[str, ...]) -> int:
    is_named = isinstance(init, str)
    if is_named and init not in seedings:
        raise ValueError(f"init must be one of {seedings}, or the centres, not {init!r}")
    if n_init == "auto":
        return 10 if callable(init) or (is_named and init == "random") else 1
    starts = _at_least_one(n_init, "n_init")
    if is_named and init == "optimal":
        return 1
    if is_named or callable(init) or starts == 1:
        return starts
    message = f"init gives the centres, so k-means runs once and not n_init={starts} times"
    _calls.warn(message, RuntimeWarning)
    return 1


def _read_centres(
    job: core.Job, init: Data, shape: tuple[int, int], columns: Names, spherical: bool
) -> Floats:
    init = init.toarray() if _sparse.is_sparse(init) else init
    centres = np.array(_input.real_array(init), dtype=np.float64, order="C")
    if centres.shape != shape:
        raise ValueError(f"init must have shape {shape}, not {centres.shape}")
    names = _containers.column_names(init)
    if names and columns and set(names) == set(columns):
        order = _table.column_order(names, columns)
        centres = centres if order is None else centres.take(order, axis=1)
    if not np.isfinite(centres).all():
        row = np.isfinite(centres).all(axis=1).argmin()
        raise ValueError(f"init must be finite, but its row {row} is {centres[row]}")
    return _dataset.directions(job, centres, "init") if spherical else centres


def given_starts(
    job: core.Job,
    init: Any,
    X: Any,
    columns: Names,
    k: int,
    starts: int,
    random: np.random.RandomState,
    spherical: bool,
) -> list[Floats] | None:
    """Return the centres of every start, unless `init` names a seeding."""
    if isinstance(init, str):
        return None
    drawn = (
        [init(X, k, random_state=random) for _ in range(starts)] if callable(init) else [init]
    )
    return [_read_centres(job, start, (k, X.shape[1]), columns, spherical) for start in drawn]


def require_enough_weight(count: int, k: int) -> None:
    if count < k:
        raise ValueError(f'init="random" needs {k} rows with weight, but only {count} have any')


def greedy_rows(
    job: core.Job, data: core.Dataset, k: int, random: np.random.RandomState
) -> Indices:
    """Pick rows by k-means++, using the random numbers as scikit-learn does."""
    trials = 2 + int(math.log(k))
    draws = random.random_sample(1 + (k - 1) * trials)
    return core.seed_centres(job, data, k, trials, draws)


def random_rows(n: int, weights: Floats | None, k: int, random: np.random.RandomState) -> Array:
    require_enough_weight(n if weights is None else int(np.count_nonzero(weights)), k)
    chances = np.full(n, 1 / n) if weights is None else weights / weights.sum()
    return random.choice(n, k, replace=False, p=chances)


def require_one_column(d: int) -> None:
    if d != 1:
        raise ValueError(
            f'init="optimal" needs one column, not {d}: it relies on sorting the rows, and in '
            "more columns the best clusters are NP-hard to find. Use several starts, such as "
            'init="k-means++" with n_init=10'
        )


def optimal_centres(job: core.Job, data: core.Dataset, k: int, spherical: bool) -> Floats:
    """Return the means of the best clusters of one column."""
    job.require(80 * len(data.rows))
    column = job.empty(data.rows.shape)
    core.widen(job, data.rows, column)
    column = np.sign(column) if spherical else column
    if data.weights is None:
        values, counts = np.unique(column, return_counts=True)
        weights = counts.astype(np.float64)
    else:
        counted = data.weights > 0
        values, inverse = np.unique(column[counted, 0], return_inverse=True)
        weights = np.bincount(inverse, data.weights[counted]).astype(np.float64)
    if len(values) <= k:
        return np.resize(values, (k, 1))
    cuts = core.optimal_cuts(job, values, weights, k)
    lowest = values[cuts[:-1]]
    offsets = values - lowest.repeat(np.diff(cuts))  # which keep their digits far from 0
    sums, totals = np.add.reduceat([offsets * weights, weights], cuts[:-1], axis=1)
    return np.asarray(lowest + sums / totals)[:, None]
