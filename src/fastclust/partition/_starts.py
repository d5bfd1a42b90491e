"""Where k-means starts, how often, and when it must stop."""

import math
import operator
from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np

from fastclust import _calls, _containers, _input, _table
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, Indices
from fastclust.partition import _sample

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
    """The first of the seedings is the careful one, which needs only one start."""
    is_named = isinstance(init, str)
    if is_named and init not in seedings:
        raise ValueError(f"init must be one of {seedings}, or the centres, not {init!r}")
    if n_init == "auto":
        return 10 if callable(init) or (is_named and init != seedings[0]) else 1
    starts = _at_least_one(n_init, "n_init")
    if is_named or callable(init) or starts == 1:
        return starts
    message = f"init gives the centres, so k-means runs once and not n_init={starts} times"
    _calls.warn(message, RuntimeWarning)
    return 1


def _read_centres(
    job: core.Job, init: Data, shape: tuple[int, int], columns: Names, spherical: bool
) -> Floats:
    centres = np.array(_input.real_array(init), dtype=np.float64, order="C")
    if centres.shape != shape:
        raise ValueError(f"init must have shape {shape}, not {centres.shape}")
    names = _containers.column_names(init)
    if names and columns and set(names) == set(columns):
        centres = centres[:, _table.column_order(names, columns) or slice(None)]
    if not np.isfinite(centres).all():
        row = np.isfinite(centres).all(axis=1).argmin()
        raise ValueError(f"init must be finite, but its row {row} is {centres[row]}")
    return _sample.directions(job, centres, init, "init") if spherical else centres


def given_starts(
    job: core.Job,
    init: Any,
    X: Any,
    columns: Names,
    k: int,
    starts: int,
    random: np.random.RandomState,
    spherical: bool,
) -> Floats | None:
    """Return the centres of every start, unless `init` names a seeding."""
    if isinstance(init, str):
        return None
    drawn = (
        [init(X, k, random_state=random) for _ in range(starts)] if callable(init) else [init]
    )
    return np.array(
        [_read_centres(job, start, (k, X.shape[1]), columns, spherical) for start in drawn]
    )


def require_enough_weight(count: int, k: int) -> None:
    if count < k:
        raise ValueError(f'init="random" needs {k} rows with weight, but only {count} have any')


def greedy_rows(
    job: core.Job, rows: Array, weights: Floats | None, k: int, random: np.random.RandomState
) -> Indices:
    """Pick rows by k-means++, using the random numbers as scikit-learn does."""
    trials = 2 + int(math.log(k))
    draws = random.random_sample(1 + (k - 1) * trials)
    return core.seed_centres(job, rows, weights, k, trials, draws)


def random_rows(n: int, weights: Floats | None, k: int, random: np.random.RandomState) -> Array:
    require_enough_weight(n if weights is None else int(np.count_nonzero(weights)), k)
    chances = np.full(n, 1 / n) if weights is None else weights / weights.sum()
    return random.choice(n, k, replace=False, p=chances)
