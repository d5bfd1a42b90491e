"""init="optimal" against every partition, and against the plain dynamic program."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastclust as fc
from fastclust._bindings import core
from fastclust.estimators import KMeans


def exact_inertia(values, weights, labels):
    total = Fraction(0)
    for label in set(labels):
        rows = [
            (Fraction(x), Fraction(w))
            for x, w, own in zip(values, weights, labels, strict=True)
            if own == label and w
        ]
        if rows:
            mean = sum(w * x for x, w in rows) / sum(w for _, w in rows)
            total += sum(w * (x - mean) ** 2 for x, w in rows)
    return total


def least_inertia(values, k):
    """The quadratic dynamic program."""
    x = np.sort(values)
    best = np.full((k + 1, len(x) + 1), np.inf)
    best[0, 0] = 0
    for end in range(1, len(x) + 1):
        back = x[end - 1 :: -1] - x[end - 1]
        costs = np.cumsum(back**2) - np.cumsum(back) ** 2 / np.arange(1, end + 1)
        best[1:, end] = (best[:-1, :end] + costs[::-1]).min(axis=1)
    return best[k, -1]


def test_the_far_value_stands_alone():
    fit = fc.kmeans(np.c_[[0, 1, 2, 3, 4, 9]], 2, init="optimal")
    assert (fit.labels.tolist(), fit.inertia, fit.converged) == ([0, 0, 0, 0, 0, 1], 10, True)


def test_no_partition_is_better():
    rng = np.random.default_rng(0)
    for _ in range(40):
        n = rng.integers(1, 7)
        values = rng.integers(0, 8, n).tolist()
        weights = [1, *rng.choice([0, 0.25, 1, 7], n - 1).tolist()]
        k = min(rng.integers(1, 4), len(set(itertools.compress(values, weights))))
        fit = fc.kmeans(np.c_[values], k, init="optimal", sample_weight=weights)
        partitions = itertools.product([0], *[range(k)] * (n - 1))
        least = min(exact_inertia(values, weights, labels) for labels in partitions)
        assert exact_inertia(values, weights, fit.labels.tolist()) == least


KINDS = {
    "gaussian": lambda rng, n: rng.standard_normal(n),
    "ties": lambda rng, n: rng.integers(0, 60, n).astype(float),
    "even": lambda _rng, n: np.arange(float(n)),
    "heavy tails": lambda rng, n: rng.standard_cauchy(n),
    "offset": lambda rng, n: 1e9 + rng.integers(0, 999, n),
    "sentinels": lambda rng, n: np.r_[-1e100, rng.random(n), 1e30, 2e30],
}


@pytest.mark.parametrize("kind", KINDS)
def test_it_equals_the_plain_dynamic_program(isa, kind):
    rng = np.random.default_rng(1)
    for n, k in [(17, 9), (64, 5), (300, 4), (300, 40)]:
        values = KINDS[kind](rng, n)
        fit = fc.kmeans(values[:, None], k, init="optimal", max_iter=1)
        assert fit.inertia == pytest.approx(least_inertia(values, k), rel=1e-9)


def test_long_columns_on_any_threads_and_instruction_set(isa):
    values = np.random.default_rng(2).lognormal(size=(60_000, 1))
    fit = fc.kmeans(values, 7, init="optimal", tol=0, n_threads=3)
    assert fit.n_iter <= 2
    core.select_isa("baseline")
    assert_array_equal(
        fc.kmeans(values, 7, init="optimal", tol=0, n_threads=1).centers, fit.centers
    )


def test_more_values_than_one_task_takes():
    values = np.random.default_rng(3).lognormal(size=4500)
    fit = fc.kmeans(values[:, None], 3, init="optimal", max_iter=1)
    assert fit.inertia == pytest.approx(least_inertia(values, 3), rel=1e-9)


def test_too_few_distinct_values():
    with pytest.warns(UserWarning, match="only 2 points are distinct"):
        assert fc.kmeans(np.c_[[1, 1, 5, 5]], 3, init="optimal").inertia == 0


def test_the_estimator_takes_it():
    assert KMeans(2, init="optimal").fit(np.c_[[0, 1, 2, 3, 4, 9]]).inertia_ == 10


def test_more_columns_are_refused():
    with pytest.raises(ValueError, match=r"one column, not 2.*n_init"):
        fc.kmeans(np.zeros((5, 2)), 2, init="optimal")
