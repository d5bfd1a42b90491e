import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linear_sum_assignment
from sklearn import metrics

import fastclust as fc


def test_indices_table_and_matching_equal_those_of_scikit_learn_and_scipy():
    rng = np.random.default_rng(0)
    for n in [*range(1, 9)] * 5 + [40, 300] * 40:
        a, b = (rng.integers(rng.integers(1, 14), size=n) * 3 for _ in range(2))
        b = np.where(rng.random(n) < rng.random(), a, b)
        found, table = fc.compare(a, b), metrics.cluster.contingency_matrix(a, b)
        assert_allclose(found.adjusted_rand, metrics.adjusted_rand_score(a, b), atol=1e-14)
        expected = metrics.normalized_mutual_info_score(a, b)
        assert_allclose(found.normalized_mutual_info, expected, atol=1e-13)
        assert_array_equal(found.table, table)
        assert (found.matched == a).sum() == table[linear_sum_assignment(table, True)].sum()
        assert_array_equal(found.matched[:, None] == found.matched, b[:, None] == b)


def test_many_rows_and_clusters_need_no_table():
    rows = np.arange(400_000)
    for a, b in [(rows // 2, rows // 3), (rows % 2, rows % 4)]:
        assert_allclose(fc.compare(a, b).adjusted_rand, metrics.adjusted_rand_score(a, b))
    same = fc.compare(rows // 2, -2 - rows // 2)
    assert repr(same) == "Comparison(adjusted_rand=1, normalized_mutual_info=1)"


def test_rows_in_no_cluster_are_a_group_that_keeps_its_label():
    found = fc.compare([*"xxyyy", -1], [7, 7, 3, 3, -1, 9])
    assert found.matched.tolist() == ["x", "x", "y", "y", -1, 0]
    assert repr(pickle.loads(pickle.dumps(found))).splitlines()[1:] == [
        "a \\ b  -1  3  7  9",
        "   -1   0  0  0  1",
        "    x   0  0  2  0",
        "    y   1  2  0  0",
    ]
    rng = np.random.default_rng(1)
    for n in [*range(1, 9)] * 8 + [100] * 5:
        a, b = (rng.integers(-1, rng.integers(4), size=n) for _ in range(2))
        found = fc.compare(a, b)
        assert_allclose(found.adjusted_rand, metrics.adjusted_rand_score(a, b), atol=1e-14)
        expected = metrics.normalized_mutual_info_score(a, b)
        assert_allclose(found.normalized_mutual_info, expected, atol=1e-13)
        assert_array_equal(found.table, metrics.cluster.contingency_matrix(a, b))
        assert_array_equal(found.matched < 0, b < 0)


def test_clusters_left_over_get_new_numbers():
    matched = fc.compare(list(np.array([0, 0, 0, 4])), [*"ppqr"]).matched
    assert (matched.tolist(), matched.dtype) == ([0, 0, 5, 4], np.int64)


def test_series_are_matched_by_index():
    a = pd.Series([0, 0, 1, 2], [*"pqrs"])
    assert fc.compare(a, (a + 5).iloc[[2, 0, 3, 1]]).matched.tolist() == [0, 0, 1, 2]


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ([0, 1], [0, 1, 1], "a has 2 labels and b has 3"),
        ([], [], "a and b are empty"),
        ([0, None], [0, 1], "label of row 1 is missing"),
    ],
)
def test_bad_labels(a, b, message):
    with pytest.raises(ValueError, match=message):
        fc.compare(a, b)
