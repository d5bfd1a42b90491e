"""Odd arrays give the answer of their plain float64 copy, at any scale, or a clear error."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose

import fastclust as fc
from oracles import tree as oracle

LAYOUTS = [
    np.asfortranarray,
    lambda a: a[::-1].copy()[::-1],
    lambda a: np.repeat(a, 3, axis=-1)[..., ::3],
    lambda a: np.frombuffer(b"\0" + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
]
DTYPES = ["?", "u1", ">i2", "i8", "f2", "f4", ">f8", "g"]
FLAWS = [np.nan, np.inf, -np.inf]


def chain(X):
    return oracle.chain(len(X)) if len(X) > 1 else np.empty((0, 4))


# Each gives numbers that do not depend on the data's unit or origin.
OF_ROWS = {
    "calinski_harabasz": lambda X, labels, unit: fc.calinski_harabasz(X, labels),
    "choose_k": lambda X, labels, unit: fc.choose_k(X, [2], "diana", "cityblock").labels,
    "davies_bouldin": lambda X, labels, unit: 1 / (1 + fc.davies_bouldin(X, labels)),
    "diana": lambda X, labels, unit: fc.diana(X, "cityblock") / [1, 1, unit, 1],
    "dunn": lambda X, labels, unit: fc.dunn(X, labels, "euclidean"),
    "fasterpam": lambda X, labels, unit: (
        fc.pam(X, 2, "cityblock", method="fasterpam", random_state=0).medoids
    ),
    "ordering": lambda X, labels, unit: fc.optimal_leaf_ordering(chain(X), X, "cityblock"),
    "pam": lambda X, labels, unit: fc.pam(X, 2, "cityblock").distances(X) / unit,
    "profile": lambda X, labels, unit: fc.profile(X, labels, "euclidean")["diameter"] / unit,
    "scatter": lambda X, labels, unit: fc.scatter(X, labels, "euclidean").between / unit,
    "silhouette": lambda X, labels, unit: fc.silhouette(X, labels, "euclidean"),
}
OF_TREES = {
    "cophenet": fc.cophenet,
    "cut": lambda Z: fc.cut(Z, 2),
    "cut_tree": fc.cut_tree,
    "dendrogram": lambda Z: fc.dendrogram(Z, no_plot=True)["dcoord"],
    "fcluster": lambda Z: fc.fcluster(Z, 2, "maxclust"),
    "leaves_list": fc.leaves_list,
    "to_tree": lambda Z: fc.to_tree(Z).pre_order(),
}


def assert_same_outcome(odd, plain):
    try:
        expected = plain()
    except ValueError:
        with pytest.raises(ValueError, match=r"\w+ \w+"):
            odd()
    else:
        assert_allclose(odd(), expected, rtol=1e-12, atol=1e-12)


@st.composite
def tables(draw, fewest=0):
    shape = draw(st.tuples(st.integers(fewest, 9), st.integers(fewest, 3)))
    X = draw(hnp.arrays(float, shape, elements=st.integers(0, 9), fill=st.nothing()))
    return X, np.array([draw(st.integers(-1, 2)) for _ in X], dtype=int)


@pytest.mark.parametrize("score", OF_ROWS.values(), ids=OF_ROWS)
class TestRows:
    @settings(max_examples=40)
    @given(table=tables(), dtype=st.sampled_from(DTYPES), layout=st.sampled_from(LAYOUTS))
    def test_dtypes_and_strides(self, score, table, dtype, layout):
        X, labels = layout(table[0].astype(dtype)), table[1]
        assert_same_outcome(
            lambda: score(X, layout(labels), 1), lambda: score(X.astype(float), labels, 1)
        )

    @settings(max_examples=40)
    @given(
        table=tables(), power=st.sampled_from([-700, 0, 700]), shift=st.sampled_from([0, 1e9])
    )
    def test_scales_and_offsets(self, score, table, power, shift):
        (X, labels), unit = table, 2.0**power
        assert_same_outcome(
            lambda: score((X + shift) * unit, labels, unit), lambda: score(X, labels, 1)
        )

    @settings(max_examples=20)
    @given(table=tables(3), row=st.integers(0, 2), flaw=st.sampled_from(FLAWS))
    def test_a_value_that_is_not_finite_is_named(self, score, table, row, flaw):
        X = table[0]
        X[row, 1] = flaw
        with pytest.raises(ValueError, match=f"row {row}, column 1"):
            score(X, np.arange(len(X)) % 2, 1)


@pytest.mark.parametrize("walk", OF_TREES.values(), ids=OF_TREES)
@settings(max_examples=40)
@given(
    seed=st.integers(0, 99),
    cell=st.integers(0, 19),
    value=st.sampled_from([*FLAWS, -1, 0.5, 2, 7, 1e30]),
    dtype=st.sampled_from(["f4", ">f8", "g"]),
    layout=st.sampled_from(LAYOUTS),
)
def test_edited_trees(walk, seed, cell, value, dtype, layout):
    rng = np.random.default_rng(seed)
    Z = oracle.random_tree(rng, 6, rng.integers(-2, 3, 5)).astype(dtype)
    is_sound = np.isfinite(value) if cell % 4 == 2 else Z.flat[cell] == value
    is_sound |= cell == 18 and value == np.inf  # the root's height
    Z.flat[cell] = value
    if is_sound:
        assert_allclose(walk(layout(Z)), walk(Z.astype(float)), rtol=0)
    else:
        with pytest.raises(ValueError, match=r"row \d of the linkage matrix"):
            walk(layout(Z))


@pytest.mark.parametrize(
    "levels",
    [
        np.array([4, -1, 0, 9], ">i2"),
        np.array([3, 255, 7], np.uint8),
        np.array([2**64 - 1, 1], np.uint64),
        np.array([-5, -1, 10**12]),
        np.array([0.5, -1, np.inf, 0]),
        np.array(["b", "-1", "ab"]),
        np.array([True, False]),
    ],
)
@pytest.mark.parametrize("n", [9, 500])
def test_an_array_of_labels_is_read_as_their_list(levels, n):
    labels = levels[np.arange(2 * n) // 2 % len(levels)][::2]
    given = labels.copy()
    expected = [
        [label == name for name in sorted({*levels.tolist()} - {-1})]
        for label in labels.tolist()
    ]
    np.testing.assert_array_equal(fc.partition_matrix(labels), expected)
    np.testing.assert_array_equal(labels, given)


def test_rows_in_no_cluster_have_no_say_in_what_is_rounding():
    D = fc.squareform(fc.pdist([[0], [4], [0], [8], [9], [7]]))
    labels, expected = [0, -1, 0, 1, 1, 1], [1, np.nan, 1, 7 / 8, 5 / 6, 11 / 14]
    D[0, 2], D[1], D[:, 1] = -1e-17, np.nan, np.nan
    assert_allclose(fc.silhouette(D[np.triu_indices(6, 1)], labels), expected)
    D[0, 2], D[1], D[:, 1] = -5, 1e9, 1e9
    with pytest.raises(ValueError, match="negative"):
        fc.silhouette(D[np.triu_indices(6, 1)], labels)
