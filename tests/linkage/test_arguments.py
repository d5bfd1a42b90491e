import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import is_valid_linkage
from scipy.spatial.distance import euclidean

import fastclust as fc

METHODS = ["single", "complete", "average", "weighted", "ward", "centroid", "median"]
SQUARE = [[0, 3, 8], [3, 0, 5], [8, 5, 0]]


def pts(*values):
    return np.array(values, dtype=float)[:, None]


@pytest.mark.parametrize(
    ("y", "method", "keywords", "heights"),
    [
        (SQUARE, "single", {"metric": "precomputed"}, [3, 5]),
        (SQUARE, "single", {"metric": "euclidean"}, [27**0.5, 75**0.5]),
        (np.zeros((3, 3)), "single", {}, [0, 0]),
        (pts(0, 1, 2, 3), "complete", {}, [1, 1, 3]),
        (pts(1, 2, 0, 3), "complete", {}, [1, 2, 3]),
        ([-0.9, -0.2, -0.4], "average", {}, [-0.9, -0.3]),
        ([-2e-16, 1, 1], "ward", {}, [0, (4 / 3) ** 0.5]),
        ([-2e-16, 1, 1], "centroid", {}, [0, 1]),
        (pts(0, 2, 10), "ward", {}, [2, 108**0.5]),
        (pts(0, 2, 10), "ward", {"metric": euclidean}, [2, 108**0.5]),
        (pts(0, 2, 10), "centroid", {}, [2, 9]),
        (pts(0, 1e200, 3e200), "average", {}, [1e200, 2.5e200]),
        (pts(0, 4, 9), "ward", {"sample_weight": (9, 1, 1)}, [5, 6.5 * (36 / 11) ** 0.5]),
        (pts(0, 2, 10), "single", {"metric": lambda u, v: abs(u - v)[0]}, [2, 8]),
        (pts(7), "ward", {}, []),
    ],
)
def test_known_heights(y, method, keywords, heights):
    Z = fc.linkage(y, method, **keywords)
    assert Z.shape == (len(heights), 4)
    assert Z.flags.writeable
    assert_allclose(Z[:, 2], heights, 1e-14)


@pytest.mark.parametrize("method", ["average", "ward"])
def test_a_negative_at_rounding_level_can_be_cut(method):
    assert_array_equal(fc.cut(fc.linkage([-2e-16, 1, 1], method), height=0.5), [0, 0, 1])


@pytest.mark.parametrize(
    ("y", "method", "keywords", "message"),
    [
        (SQUARE, "single", {}, "precomputed.*euclidean"),
        (pd.DataFrame(SQUARE).convert_dtypes(), "single", {}, "precomputed.*euclidean"),
        (np.array(SQUARE, dtype=object), "single", {}, "precomputed.*euclidean"),
        ([[4, 4, 4], [1, 2, 3], [3, 1, 2]], "single", {"metric": "co"}, "row 0 is constant"),
        ([[1, 2], [0, 0], [3, 1]], "average", {"metric": "cosine"}, "row 1 is all zeros"),
        ([[1, 2], [0, np.nan], [3, 1]], "ward", {}, "row 1, column 1 is missing"),
        ([[1, 2], [0, 1], [np.inf, 1]], "single", {}, "row 2, column 0 is infinite"),
        ([[1, None], [None, 2], [3, 1]], "single", {"nan_policy": "omit"}, "no column"),
        ([1, np.nan, 2], "single", {}, "rows 0 and 2"),
        ([1, -np.inf, np.inf], "complete", {}, "rows 0 and 2"),
        ([1, 2], "single", {}, "length 2"),
        ([], "single", {}, "empty"),
        (np.zeros((0, 2)), "single", {}, "empty"),
        (np.zeros((2, 2, 2)), "single", {}, "2-dimensional"),
        *(
            ([-0.9, -0.2, -0.4], method, {}, "rows 0 and 1 is negative")
            for method in METHODS[4:]
        ),
        (pts(0, 1, 2), "ward", {"metric": "cityblock"}, "Euclidean"),
        (pts(0, 1, 2), "wards", {}, "Invalid method"),
        (pts(0, 1, 2), "ward", {"sample_weight": [1, 0, 1]}, r"sample_weight\[1\]"),
        ([[0, 1], [2, 0]], "single", {"metric": "precomputed"}, "symmetric"),
        (pts(0, 1, 2), "single", {"metric": "precomputed"}, "square"),
        (pts(-8e307, -8e307, 8e307, 8e307), "ward", {}, "overflows"),
    ],
)
def test_errors(y, method, keywords, message):
    with pytest.raises(ValueError, match=message):
        fc.linkage(y, method, **keywords)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("preserve_input", [True, False])
def test_a_fault_anywhere_is_found_and_nothing_is_lost(method, preserve_input):
    y = fc.pdist(np.random.default_rng(0).random((3200, 2)))
    y[-2] = np.nan
    before = y.copy()
    with pytest.raises(ValueError, match="rows 3197 and 3199"):
        fc.linkage(y, method, preserve_input=preserve_input)
    assert_array_equal(y, before)


def test_ward_takes_any_condensed_distances():
    y = fc.pdist(np.random.default_rng(0).random((20, 4)), "cosine")
    assert is_valid_linkage(fc.linkage(y, "ward"))


def test_single_on_a_long_line():
    Z = fc.linkage(np.arange(100_000.0)[:, None], "single")
    assert_array_equal(Z[:, 2], np.ones(99_999))


@pytest.mark.parametrize("method", METHODS)
@given(arrays(float, st.sampled_from([1, 3, 6, 10, 28])))
def test_any_floats_give_a_tree_or_an_error(method, y):
    try:
        Z = fc.linkage(y, method)
    except ValueError:
        assert not ((y >= 0) & (y < 1e300)).all()
        return
    assert np.isfinite(Z).all() or np.isposinf(y).any()
    assert is_valid_linkage(np.abs(Z))
