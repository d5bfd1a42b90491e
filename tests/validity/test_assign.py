import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist, squareform

import fastclust as fc
from fastclust.validity import _assign

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(60, 3)), 1.5 * rng.normal(size=(200, 3))
LABELS = fc.cut(fc.linkage(X, "average"), 5, min_size=2)
METHODS = ["single", "complete", "average", "centroid", "ward"]


def squares(rows):
    return ((rows - rows.mean(axis=0)) ** 2).sum()


def heights(method, metric="euclidean", **keywords):
    def between(row, members):
        if method == "ward":
            return np.sqrt(2 * (squares(np.vstack([members, row])) - squares(members)))
        if method == "centroid":
            return np.linalg.norm(row - members.mean(axis=0))
        reduce = {"single": np.min, "complete": np.max, "average": np.mean}[method]
        return reduce(cdist([row], members, metric, **keywords))

    return np.array([[between(row, X[c == LABELS]) for c in range(5)] for row in NEW])


@pytest.mark.parametrize("method", METHODS)
def test_labels_and_heights_are_those_of_the_linkage(method, monkeypatch):
    monkeypatch.setattr(_assign, "_BLOCK", 1000)
    assert (LABELS < 0).any()
    expected = heights(method)
    limit = np.median(expected.min(axis=1))
    labels = np.where(expected.min(axis=1) <= limit, expected.argmin(axis=1), -1)
    forms = [
        (NEW, X, {}),
        (csr_array(NEW), csr_array(X), {}),
        (NEW + 1e6, X + 1e6, {}),
        (NEW, X, {"nan_policy": "omit"}),
        (cdist(NEW, X), pdist(X), {}),
        (cdist(NEW, X), squareform(pdist(X)), {"metric": "precomputed"}),
    ]
    for new, old, options in forms:
        assert_array_equal(fc.assign(new, old, LABELS, method, height=limit, **options), labels)
    assert_array_equal(fc.assign(NEW, X, LABELS, method), expected.argmin(axis=1))
    assert fc.assign(NEW[:0], X, LABELS, method).shape == (0,)


def test_the_metric_is_fitted_to_the_old_rows_alone():
    expected = heights("average", "seuclidean", V=X.var(axis=0, ddof=1)).argmin(axis=1)
    batch = np.r_[NEW, [[1e6, 0, 0]]]
    assert_array_equal(fc.assign(batch, X, LABELS, metric="seuclidean")[:-1], expected)
    own = fc.assign(NEW, X, LABELS, "complete", lambda u, v: abs(u - v).sum())
    assert_array_equal(own, heights("complete", "cityblock").argmin(axis=1))


def test_mixed_columns_match_by_name_and_labels_keep_their_values():
    old = pd.DataFrame({"age": [20, 24, 60, 70], "town": ["Oslo", "Oslo", "Lima", "Lima"]})
    new = pd.DataFrame({"town": ["Lima", "Pune", "Pune"], "age": [np.nan, 21, 900]})
    found = fc.assign(new, old, ["young", "young", "old", "old"], metric="gower", height=0.9)
    assert found.tolist() == ["old", "young", -1]


def test_ties_a_height_that_is_met_and_infinite_distances():
    assert fc.assign([[1]], [[2], [0]], [7, 3], height=1).tolist() == [3]
    new = [[np.inf, 1, np.inf], [np.inf] * 3]
    assert fc.assign(new, [1, np.inf, np.inf], [0, 0, 1], "single").tolist() == [0, -1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "median"}, 'pass method="average"'),
        ({"method": "ward", "metric": "cityblock"}, "Euclidean"),
        ({"height": np.nan}, "must not be NaN"),
        ({"labels": [-1] * 60}, "needs a cluster"),
        ({"labels": [0]}, "each of 60 rows"),
        ({"new": NEW[:, :2]}, "expected 3 columns"),
        ({"new": [[0, 0, 0], [0, np.nan, 0]]}, "new row 1 has no distance"),
        ({"new": [[0, np.nan, 0]], "metric": "chebyshev"}, "new row 0 has no distance"),
        ({"X": np.r_[X[:59], [[np.nan] * 3]], "labels": [0] * 60}, "missing"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        fc.assign(**{"new": NEW, "X": X, "labels": LABELS} | options)
