import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from scipy.spatial.distance import cdist, squareform

import fastclust as fc
from fastclust._bindings import core
from fastclust.estimators import KMedoids
from oracles import medoids as oracle

METHODS = ["pam", "fasterpam"]
X = np.random.default_rng(0).normal(size=(150, 3))
WEIGHTS = np.random.default_rng(1).lognormal(size=150) * (np.arange(150) % 9 > 0)


def check(fit, D, k, method, weights):
    rows, costs = np.flatnonzero(weights), weights[:, None] * D
    if method == "pam" or k == 1:
        expected = oracle.pam(costs, k, rows.tolist())
    else:
        start, order = core.random_start(core.Job(), np.random.RandomState(0), rows, k)
        expected = oracle.fasterpam(costs, start.tolist(), order.tolist())
    assert fit.medoids.tolist() == expected
    assert fit.loss == pytest.approx(oracle.loss(costs, expected), rel=1e-12)
    labels = D[:, expected].argmin(axis=1)
    labels[expected] = range(k)
    np.testing.assert_array_equal(fit.labels, labels)


@pytest.mark.parametrize("method", METHODS)
def test_follows_the_definition(isa, method):
    fit = fc.pam(X, 6, method=method, sample_weight=WEIGHTS, random_state=0)
    check(fit, cdist(X, X), 6, method, WEIGHTS)


@given(st.data(), st.integers(2, 12), st.sampled_from(METHODS))
def test_any_dissimilarities_and_weights(data, n, method):
    y = data.draw(hnp.arrays(float, n * (n - 1) // 2, elements=st.integers(0, 6)))
    weights = data.draw(hnp.arrays(float, n, elements=st.integers(0, 4)).filter(np.any))
    weights *= data.draw(st.sampled_from([1, 0.1, 1e300, 1e-300]))
    k = data.draw(st.integers(1, np.count_nonzero(weights)))
    fit = fc.pam(y, k, method=method, sample_weight=weights, random_state=0)
    check(fit, squareform(y), k, method, weights)


def test_a_count_stands_for_repeated_rows():
    rows = np.random.default_rng(0).normal(size=(900, 3))
    counts = np.random.default_rng(1).integers(0, 4, 900)
    repeated = rows.repeat(counts, axis=0)
    fit, expected = fc.pam(rows, 7, sample_weight=counts), fc.pam(repeated, 7)
    np.testing.assert_array_equal(rows[fit.medoids], repeated[expected.medoids])
    assert fit.loss == pytest.approx(expected.loss, rel=1e-12)
    assert fc.pam(rows, 7, sample_weight=counts, n_threads=1).loss == fit.loss


def test_equal_weights_only_scale_the_loss():
    fit, plain = fc.pam(X, 4, sample_weight=4), fc.pam(X, 4)
    assert (fit.medoids.tolist(), fit.loss) == (plain.medoids.tolist(), 4 * plain.loss)


@pytest.mark.parametrize("method", [*METHODS, "clara"])
def test_a_row_of_no_weight_is_a_medoid_only_if_named(method):
    rows, options = [[0, 0], [2, 0], [1, 2], [1, 1]], {"sample_weight": [1, 1, 1, 0]}
    assert fc.pam(rows, 1, method=method, **options).medoids.tolist() != [3]
    named = fc.pam(rows, 1, method=method, candidates=np.ones(4, bool), **options)
    assert named.medoids.tolist() == [3]


def test_the_estimator_takes_weights_and_matches_them_by_index():
    table = pd.DataFrame(X, index=[f"r{i}" for i in range(150)])
    weights = pd.Series(WEIGHTS, table.index)[::-1]
    expected = fc.pam(X, 5, sample_weight=WEIGHTS)
    assert fc.pam(table, 5, sample_weight=weights).loss == expected.loss
    model = KMedoids(5)
    np.testing.assert_array_equal(
        model.fit_predict(table, sample_weight=weights), expected.labels
    )
    assert model.inertia_ == expected.loss
    assert model.score(table, sample_weight=weights) == pytest.approx(-expected.loss)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1], r"shape \(3,\)"),
        ([1, -1, 1], r"sample_weight\[1\] is -1"),
        ([1, 1, np.nan], r"sample_weight\[2\] is nan"),
        ([0, 0, 0], "all zero"),
        ([0, 0, 1], "only 1 rows have a positive weight"),
        ([1e308] * 3, "overflows"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        fc.pam([[0], [5], [20]], 2, sample_weight=weights)


@pytest.mark.parametrize(("unit", "weight"), [(1e-30, 1e-300), (1, 1e-322), (1e-30, 1e307)])
def test_the_size_of_equal_weights_moves_no_medoid(unit, weight):
    fit, plain = fc.pam(X * unit, 3, sample_weight=weight), fc.pam(X * unit, 3)
    assert fit.medoids.tolist() == plain.medoids.tolist()
    assert fit.loss == pytest.approx(plain.loss * weight, rel=1e-12, abs=1e-321)
