"""Arguments that go with the data are matched to it by name, whatever their order or storage."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial import distance

import fastclust as fc

RANDOM = np.random.default_rng(0)
ROWS = RANDOM.random((12, 3)) * (RANDOM.random((12, 3)) < 0.7) + [0.1, 0, 0]
NAMES = [f"row {i}" for i in range(12)]
FRAME = pd.DataFrame(ROWS, NAMES, [*"abc"])
LABELS = np.arange(12) % 4 - 1


@pytest.mark.parametrize(
    "options",
    [{"metric": "haversine"}, {"w": [1, 9]}, {"metric": lambda u, v: abs(u[0] - v[0])}],
)
def test_queries_take_the_column_order_of_the_rows(options):
    rows, queries = FRAME[["a", "b"]][:8], FRAME[["b", "a"]][8:]
    expected = fc.cdist(ROWS[8:, :2], ROWS[:8, :2], **options)
    found = fc.nearest_neighbors(rows, 8, queries=queries, **options)
    assert_allclose(found.distances, np.sort(expected))
    pairs = fc.pairs_within(rows, np.inf, queries=queries, **options)
    assert_allclose(pairs.distances, expected.ravel())


def test_distances_from_queries_are_matched_by_name():
    square = pd.DataFrame(distance.cdist(ROWS, ROWS), NAMES, NAMES)
    found = fc.nearest_neighbors(square, 1, "precomputed", queries=square.iloc[:, ::-1])
    assert_array_equal(found.indices[:, 0], range(12))
    with pytest.raises(ValueError, match="needs every distance"):
        fc.nearest_neighbors(square, 1, "precomputed", queries=sparse.csr_array(square))


def test_group_distances_match_variances_by_name():
    V = pd.Series([1.0, 4, 9], [*"abc"])
    expected = fc.group_distances(ROWS, LABELS, "seuclidean", V=V.to_numpy())
    assert_allclose(fc.group_distances(FRAME, LABELS, "seuclidean", V=V[::-1]), expected)
    VI = pd.DataFrame(np.diag(1 / V), V.index, V.index).iloc[::-1, ::-1]
    assert_allclose(fc.group_distances(FRAME, LABELS, "mahalanobis", VI=VI), expected)


@pytest.mark.parametrize("names", [NAMES, FRAME.index, pd.Series(NAMES)])
def test_leaf_colours_are_matched_to_the_names(names):
    from matplotlib.figure import Figure

    def strip(colours):
        ax = Figure().add_subplot()
        fc.plot.dendrogram(fc.linkage(ROWS), labels=names, leaf_colors=colours, ax=ax)
        (boxes,) = (each for each in ax.collections if each.get_gid() == "leaf_colors")
        return boxes.get_facecolors()

    classes = pd.Series([*"xxxxxyyyzzzz"], NAMES)
    assert_array_equal(strip(classes[::-1]), strip(classes.tolist()))
    assert not np.array_equal(strip(classes[::-1].tolist()), strip(classes.tolist()))


@pytest.mark.parametrize("metric", [None, "cosine", "cityblock", "jaccard", "hamming"])
def test_sparse_rows_give_the_dense_answers(metric):
    X = sparse.coo_array(ROWS)
    means = [ROWS[k == LABELS].mean(axis=0) for k in range(3)]
    assert_allclose(fc.group_distances(X, LABELS, metric), fc.pdist(means, metric))
    for fit in fc.pam(ROWS, 3, metric), fc.hdbscan(ROWS, 2, metric):
        assert_array_equal(fit.predict(X), fit.predict(ROWS))
    expected = fc.assign(ROWS, ROWS, LABELS, "single", metric)
    assert_array_equal(fc.assign(X, ROWS, LABELS, "single", metric), expected)


def test_similarities_are_not_read_as_rows_without_a_word():
    S = np.corrcoef(RANDOM.random((6, 9)))
    for given in (S, S.round(2), pd.DataFrame(S), S.tolist()):
        with pytest.warns(UserWarning, match="similarities.*1 - X.*precomputed"):
            Z = fc.linkage(given)
        assert_array_equal(Z, fc.linkage(given, metric="euclidean"))
    assert_allclose(fc.linkage(1 - S, metric="precomputed")[0, 2], 1 - np.triu(S, 1).max())
    for rows in (np.eye(4), np.ones((4, 4)), np.eye(4) + np.eye(4, k=1) / 2):
        fc.linkage(rows)  # warnings are errors here
    with pytest.warns(UserWarning, match="similarities.*distances="):
        fc.profile(ROWS[:6], LABELS[:6], distances=S)


def test_places_need_latitude_first_and_average_across_the_date_line():
    places = pd.DataFrame({"Latitude": 0.0, "Longitude": [3.1, -3.1, 3.0, 3.0]})
    assert_allclose(fc.group_distances(places, [0, 0, 1, 1], "haversine"), np.pi - 3)
    with pytest.raises(ValueError, match="swap them"):
        fc.pdist(places.iloc[:, ::-1] / 4, "haversine")


def test_rows_of_text_with_gaps_are_predicted():
    codes = np.where(ROWS > 0.5, 1.0, 0.0)
    gappy = np.where(np.eye(12, 3), np.nan, codes)
    text, new = (pd.DataFrame(each).replace({0: "no", 1: "yes"}) for each in (codes, gappy))
    options = {"metric": "hamming", "nan_policy": "omit"}
    expected = fc.hdbscan(codes, 2, **options).predict(gappy)
    assert_array_equal(fc.hdbscan(text, 2, **options).predict(new), expected)


def test_a_metric_is_the_same_under_any_spelling():
    options = {"distances": FRAME, "kinds": {"a": "ordinal"}}
    first, second = (fc.profile(FRAME, LABELS, name, **options) for name in ("Gower", "gower"))
    assert first.equals(second)


def test_errors_name_what_to_pass():
    with pytest.raises(TypeError, match=r"pass its \.labels"):
        fc.silhouette(ROWS, fc.pam(ROWS, 2))
    with pytest.raises(ValueError, match=r"b\.loc\[a\.index\]"):
        fc.compare(pd.Series(LABELS), pd.Series(LABELS)[::-1])
