"""The low-precision copies' bound never exceeds the distance, and is close to it."""

import numpy as np
import pytest

from fastclust._bindings import core

KINDS = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape),
    "one huge column": lambda rng, shape: rng.random(shape) * np.r_[1e9, np.ones(shape[1] - 1)],
    "offset": lambda rng, shape: 1e9 + rng.random(shape),
    "denormal": lambda rng, shape: 5e-324 * rng.integers(-99, 99, shape),
    "denormal in float32": lambda rng, shape: 1e-42 * rng.standard_normal(shape),
    "spread": lambda rng, shape: 10.0 ** rng.uniform(-60, 9, (shape[0], 1)) * rng.random(shape),
    "near duplicates": lambda rng, shape: rng.random(shape[1]) + 1e-7 * rng.random(shape),
    # These two fill the 16-bit sums, and round every value the same way.
    "constant": lambda rng, shape: rng.standard_normal((shape[0], 1)) * np.ones(shape),
    "signs": lambda rng, shape: (
        rng.choice([-1, 1], (shape[0], 1)) * rng.choice([-1, 1], shape[1]) * np.ones(shape)
    ),
}
PRECISIONS = pytest.mark.parametrize("in_bytes", [False, True], ids=["float32", "bytes"])


def squared_distances(X, scale):
    return np.array([np.square((X - row) * scale).sum(axis=1) for row in X])


@PRECISIONS
@pytest.mark.parametrize("kind", KINDS)
def test_the_bound_never_exceeds_the_distance(isa, kind, in_bytes):
    rng = np.random.default_rng(0)
    for d in [*range(1, 20), 63, 127, 128, 129, 384, 20_000]:
        X = KINDS[kind](rng, (19 if d < 1000 else 7, d))
        for origin, scale in [(np.zeros(d), 1.0), (X[0], 2.0**20), (X[1], 2.0**1000)]:
            with np.errstate(over="ignore", under="ignore"):
                exact = squared_distances(X, scale)
            assert (core.filter_bounds(X, origin, scale, in_bytes) <= exact).all()


@PRECISIONS
@pytest.mark.parametrize("kind", ["gaussian", "constant", "signs"])
def test_the_bound_is_close(isa, kind, in_bytes):
    rng = np.random.default_rng(1)
    for d in [1, 5, 16, 130, 384, 20_000, 300_000]:
        X = KINDS[kind](rng, (17 if d < 1000 else 3, d))
        squares = np.square(X).sum(axis=1)
        slack = squared_distances(X, 1) - core.filter_bounds(X, np.zeros(d), 1, in_bytes)
        allowed = 0.1 if in_bytes else (2 * d + 40) * 2.0**-24
        assert (slack >= 0).all()
        assert (slack <= allowed * np.add.outer(squares, squares)).all()


@PRECISIONS
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300, 1e30])
def test_a_row_out_of_range_is_never_ruled_out(isa, value, in_bytes):
    X = np.random.default_rng(2).standard_normal((9, 21))
    X[4, 20] = value
    bounds = core.filter_bounds(X, np.zeros(21), 1, in_bytes)
    assert (bounds[4] == -np.inf).all()
    assert (bounds[:, 4] == -np.inf).all()
    assert np.isfinite(bounds).sum() == 64
