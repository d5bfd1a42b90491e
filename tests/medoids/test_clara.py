import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist

import fastclust as fc
from fastclust.estimators import KMedoids
from fastclust.partition import _clara

rng = np.random.default_rng(0)
X = rng.normal(size=(2500, 3)) + 4 * rng.integers(0, 2, (2500, 3))


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(_clara, "_sample_size", lambda k: 600)


def clara(y, k, *metric, **options):
    return fc.pam(y, k, *metric, method="clara", random_state=0, **options)


def with_far_rows():
    rows = X.copy()
    rows[[5, 1500]] = [[1e5, 0, 0], [0, 1e4, 0]]
    return rows


@pytest.mark.parametrize("rows", [X, with_far_rows()], ids=["plain", "far rows"])
@pytest.mark.parametrize("weights", [None, rng.lognormal(0, 2, 2500)], ids=["equal", "skewed"])
@pytest.mark.parametrize("k", [1, 8])
def test_the_loss_is_over_all_rows_and_near_that_of_pam(rows, weights, k):
    fit = clara(rows, k, sample_weight=weights)
    distances = cdist(rows, rows[fit.medoids])
    np.testing.assert_array_equal(fit.labels, distances.argmin(axis=1))
    assert fit.loss == pytest.approx(
        np.sum(distances.min(axis=1) * (1 if weights is None else weights))
    )
    assert fit.loss < 1.02 * fc.pam(rows, k, sample_weight=weights).loss
    assert (np.diff(fit.medoids) > 0).all()


def test_storage_and_threads_do_not_matter():
    fit = clara(X, 5, n_threads=1)
    for other in (clara(X, 5, n_threads=3), clara(pdist(X), 5)):
        assert (other.loss, other.medoids.tolist()) == (fit.loss, fit.medoids.tolist())
    assert KMedoids(5, method="clara", random_state=0).fit(X).inertia_ == fit.loss


def test_the_metric_is_fitted_to_all_rows():
    table = pd.DataFrame(with_far_rows()).assign(kind=rng.choice(list("abc"), 2500))
    fit = clara(table, 4, "gower")
    assert fit.loss == pytest.approx(
        fc.cdist(table, table.iloc[fit.medoids], "gower").min(1).sum()
    )
    np.testing.assert_array_equal(fit.predict(table), fit.labels)


@pytest.mark.parametrize("weight", [2.0**-900, 2.0**1014])
def test_the_scale_of_the_weights_does_not_matter(weight):
    rows = X / 2**20
    assert clara(rows, 3, sample_weight=weight).loss == weight * clara(rows, 3).loss


def test_a_few_candidates_are_all_tried():
    mask = np.arange(2500) % 250 == 0
    assert clara(X, 1, candidates=mask).medoids == fc.pam(X, 1, candidates=mask).medoids
    assert mask[clara(X, 10, candidates=mask).medoids].all()


def test_every_small_size_and_equal_rows():
    for n in range(1, 7):
        for k in range(1, n + 1):
            assert (
                clara(X[:n], k, "euclidean").loss <= fc.pam(X[:n], k, "euclidean").loss + 1e-12
            )
    fit = clara(np.ones((1000, 2)), 3)
    assert (fit.loss, len(set(fit.labels))) == (0, 3)


def test_errors_name_the_rows_of_the_whole_input():
    rows = X.copy()
    rows[2400, 1] = np.nan
    with pytest.raises(ValueError, match="row 2400, column 1 is missing"):
        clara(rows, 3)
    y = pdist(X)
    y[-1] = -5
    with pytest.raises(ValueError, match="rows 2498 and 2499 is negative"):
        clara(y, 3)
    rows = X[:, :2].copy()  # these two share no column, and their weights put them in a sample
    rows[2300, 0] = rows[2400, 1] = np.nan
    weights = np.where(np.isnan(rows).any(axis=1), 1e3, 1)
    with pytest.raises(ValueError, match="rows 2300 and 2400 is not finite"):
        clara(rows, 3, "gower", sample_weight=weights)


def test_central_candidates_are_the_same_in_blocks(monkeypatch):
    rows = np.random.default_rng(0).integers(40, size=(20_000, 3))
    whole = fc.pam(rows, 4, method="clara", random_state=0)
    monkeypatch.setattr("fastclust.partition._clara._BLOCK", 700)
    in_blocks = fc.pam(rows, 4, method="clara", random_state=0)
    assert in_blocks.medoids.tolist() == whole.medoids.tolist()
