"""Squares, missing values, Gower's columns, labelled Series, and the names of options."""

import datetime as dt
from typing import get_args

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from public_calls import CALLS, LABELS, ON_DISTANCES, ROWS, TREE

import fastclust as fc
from fastclust import _types
from fastclust.distance import _metrics
from fastclust.hierarchy._rules import BUILT_IN

D = fc.squareform(fc.pdist([[0], [3], [4], [12]]))
HEIGHTS = [1, 3.5, 29 / 3]
BLANK = np.where(np.tri(4, dtype=bool), D, np.nan)
UNITS = np.random.default_rng(0).normal(size=(40, 300))
UNITS /= np.linalg.norm(UNITS, axis=1, keepdims=True)
NARROW = UNITS.astype(np.float32)
METRICS = sorted({entry.name for entry in _metrics.BY_NAME.values()})


@pytest.mark.parametrize(
    "square",
    [1 - UNITS @ UNITS.T, 1 - NARROW @ NARROW.T, np.tril(D), np.triu(D), BLANK, D.tolist()],
)
def test_a_square_like_distances_needs_a_metric(square):
    for call in (fc.linkage, fc.pdist, lambda X: fc.kmeans(X, 2)):
        with pytest.raises(ValueError, match="looks like a square distance matrix"):
            call(square)


@pytest.mark.parametrize(
    "square", [np.eye(3), np.zeros((3, 3)), [[0, 0], [1, 0]], -D, UNITS[:, :40], np.eye(4, k=1)]
)
def test_other_squares_are_observations(square):
    assert_array_equal(fc.linkage(square), fc.linkage(square, metric="euclidean"))


@pytest.mark.parametrize("name", ["AgglomerativeClustering", "DivisiveClustering", "KMedoids"])
def test_estimators_warn_of_such_a_square(name):
    with pytest.warns(UserWarning, match='set metric="precomputed"'):
        getattr(fc.estimators, name)(2).fit(D)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("square", [BLANK, BLANK.T, D + 2e-5 * np.eye(4), D - 0.01 * np.eye(4)])
def test_precomputed_allows_a_blank_triangle_and_a_noisy_diagonal(square, dtype, order):
    given = square.astype(dtype, order=order)
    assert_allclose(fc.linkage(given, "average", "precomputed")[:, 2], HEIGHTS)
    assert fc.pam(given, 1, "precomputed").loss == 13
    assert_array_equal(given, square.astype(dtype))


def test_precomputed_allows_blanks_as_text_but_no_large_diagonal():
    rows = [["" if np.isnan(value) else str(value) for value in row] for row in BLANK]
    assert_allclose(fc.linkage(rows, "average", "precomputed")[:, 2], HEIGHTS)
    for square in (D, BLANK):
        with pytest.raises(ValueError, match="diagonal must be zero"):
            fc.linkage(square + 0.02 * np.eye(4), metric="precomputed")


@pytest.mark.parametrize("noise", [-1.2e-7, -4e-4])
def test_slightly_negative_distances_are_zero_where_negatives_are_refused(noise):
    y, clean = np.float32([noise, 0.5, 0.5]), np.float32([0, 0.5, 0.5])
    assert_array_equal(fc.ward(y), fc.ward(clean))
    assert fc.pam(y, 2).loss == 0
    assert_array_equal(fc.silhouette(y, [0, 0, 1]), [1, 1, 0])
    assert_array_equal(fc.silhouette(y, [0, 1, 1]), fc.silhouette(clean, [0, 1, 1]))
    with pytest.raises(ValueError, match="is negative"):
        fc.ward([-0.001, 0.5, 0.5])


@pytest.mark.parametrize("metric", sorted(set(METRICS) - {"gower", "haversine"}))
def test_a_missing_value_propagates_under_every_metric(metric):
    X = np.array([[1, 0, 1], [1, 0, np.nan], [0, 1, 1], [1, 0, 0], [1, 1, 0.0]])
    given = {"seuclidean": {"V": np.ones(3)}, "mahalanobis": {"VI": np.eye(3)}}.get(metric, {})
    whole = np.delete(X, 1, axis=0)
    expected = np.insert(fc.cdist(whole, whole, metric, **given), 1, np.nan, axis=0)
    expected = np.insert(expected, 1, np.nan, axis=1)
    assert_allclose(fc.cdist(X, X, metric, **given), expected)
    assert_allclose(fc.pdist(X, metric, **given), expected[np.triu_indices(5, 1)])
    lazy = da.from_array(X, 3)
    assert_allclose(fc.distributed.cdist(lazy, lazy, metric, **given), expected, atol=1e-15)
    assert np.isnan(fc.pam(whole, 2, metric, **given).distances(X)[1]).all()
    with pytest.raises(ValueError, match="row 1, column 2 is missing"):
        fc.linkage(X, "single", metric, **given)
    with pytest.raises(ValueError, match=r"finite|missing"):
        fc.distributed.single_linkage(lazy, metric, **given)
    with pytest.raises(ValueError, match=r"finite|missing"):
        fc.distributed.silhouette(lazy, [0, 0, 1, 1, 1], metric, **given).compute()


def test_missing_text_propagates_or_is_omitted():
    assert np.isnan(fc.pdist([["a", None], ["a", "b"]], "hamming"))
    assert fc.pdist([["a", None], ["a", "b"]], "hamming", nan_policy="omit") == 0
    assert fc.pdist([[1, 0, np.nan], [1, 0, 0]], "jaccard", nan_policy="omit") == 0


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("stray", ["NA", "?", "2,1"])
def test_gower_shows_the_value_that_made_numbers_text(library, stray):
    values = ["2.0", "2.1", "90", stray]
    with pytest.raises(ValueError, match="'x' holds numbers as text") as caught:
        fc.pdist(library.DataFrame({"x": values}), "gower")
    assert repr(stray) in str(caught.value)
    assert (fc.pdist(pd.DataFrame({"x": pd.Categorical(values)}), "gower") == 1).all()


def test_listed_levels_must_cover_the_column():
    table = pd.DataFrame({"x": [3.0, 1.0, 2.0]})
    assert_array_equal(fc.pdist(table, "gower", kinds={"x": [2.0, 3.0, 1.0]}), [0.5, 0.5, 1])
    with pytest.raises(ValueError, match=r"'x' holds 3\.0, which its levels"):
        fc.pdist(table, "gower", kinds={"x": [1, 2]})


@pytest.mark.parametrize(
    "keywords", [{"metric": "gower", "kinds": {"code": "nominal"}}, {"metric": "hamming"}]
)
def test_a_column_may_not_change_its_type(keywords):
    old, new = pd.DataFrame({"code": ["10", "20", "X7"]}), pd.DataFrame({"code": [20, 10]})
    with pytest.raises(ValueError, match="'code' holds text in one table and numbers"):
        fc.pam(old, 2, **keywords).predict(new)
    with pytest.raises(ValueError, match="'code' holds text in one table and numbers"):
        fc.cdist(old, new, **keywords)


def test_times_keep_their_nanoseconds_and_every_clock_is_numeric():
    table = pd.DataFrame({"t": pd.to_timedelta([0, 750], "ns")})
    assert_allclose(fc.pdist(table, "gower", ranges={"t": pd.Timedelta(1500, "ns")}), 0.5)
    periods = pd.DataFrame(
        {"t": pd.PeriodIndex(["2020-01-01", "2020-01-02", "2020-01-05"], freq="D")}
    )
    clock = {"t": [dt.time(8), dt.time(9), dt.time(12)]}
    for times in (periods, pd.DataFrame(clock), pl.DataFrame(clock)):
        assert_allclose(fc.pdist(times, "gower"), [0.25, 1, 0.75])


def test_kinds_or_a_zero_weight_settle_an_id_column():
    table = pd.DataFrame({"x": np.arange(9.0) ** 2, "year": range(2000, 2009)})
    with pytest.warns(UserWarning, match="'year' looks like an ID"):
        expected = fc.pdist(table, "gower")
    assert_array_equal(fc.pdist(table, "gower", kinds={"year": "numeric"}), expected)
    assert_allclose(fc.pdist(table, "gower", w={"year": 0}), fc.pdist(table[["x"]], "gower"))


@pytest.mark.parametrize("library", [pd, pl])
def test_column_kinds_shows_what_gower_reads(library):
    table = library.DataFrame(
        {
            "age": [30.0, None, 70.0, 40.0],
            "town": ["Oslo", "Lima", "Oslo", "Pune"],
            "pain": ["mid", "low", "high", "low"],
            "smoker": [True, False, False, False],
        }
    )
    found = fc.column_kinds(table, {"pain": ["low", "mid", "high"], "smoker": "asymmetric"})
    assert type(found) is type(table)
    assert [*found["column"]] == ["age", "town", "pain", "smoker"]
    assert [*found["kind"]] == ["numeric", "nominal", "ordinal", "asymmetric"]
    values = ["30.0 to 70.0", "Oslo, Lima, Pune", "low < mid < high", "False, True"]
    assert [*found["values"]] == values
    assert_array_equal(found["range"], [40, np.nan, np.nan, np.nan])
    assert_array_equal(found["n_levels"], [np.nan, 3, 3, 2])
    assert_array_equal(found["missing"], [0.25, 0, 0, 0])


TABLE = pd.DataFrame(ROWS, list("abcdef"))
WEIGHTS = np.array([1.0, 2, 3, 4, 5, 60])
PER_ROW = {
    **{name: (CALLS[name], LABELS) for name in CALLS if not name.startswith("estimators")},
    "linkage weights": (lambda X, w: fc.linkage(X, "ward", sample_weight=w), WEIGHTS),
    "kmeans weights": (lambda X, w: fc.kmeans(X, 1, sample_weight=w).centers, WEIGHTS),
    "Dask weights": (
        lambda X, w: fc.distributed.kmeans(X, 1, sample_weight=w).centers,
        WEIGHTS,
    ),
    "KMeans": (lambda X, w: fc.estimators.KMeans(1).fit(X, sample_weight=w).inertia_, WEIGHTS),
    "candidates": (lambda X, mask: fc.pam(X, 2, candidates=mask).medoids, WEIGHTS < 3),
}


@pytest.mark.parametrize("name", PER_ROW)
def test_a_labelled_series_is_matched_by_index(name):
    call, values = PER_ROW[name]
    shuffled = pd.Series(values, TABLE.index).iloc[[3, 5, 0, 2, 1, 4]]
    assert_allclose(call(TABLE, shuffled), call(ROWS, values), 1e-12)


@pytest.mark.parametrize("name", ["silhouette", "plot.heatmap", "kmeans weights", "candidates"])
def test_other_indexes_go_by_position_or_are_refused(name):
    call, values = PER_ROW[name]
    expected = call(ROWS, values)
    assert_allclose(call(TABLE, pd.Series(values)), expected)
    assert_allclose(call(pd.DataFrame(ROWS), pd.Series(values, TABLE.index)), expected)
    assert_allclose(call(TABLE.set_axis([*"aabbcc"]), pd.Series(values, [*"aabbcc"])), expected)
    with pytest.raises(ValueError, match="it lacks 'f'"):
        call(TABLE, pd.Series(values, list("abcdez")))
    with pytest.raises(ValueError, match="either could be meant"):
        call(pd.DataFrame(ROWS).iloc[::-1], pd.Series(values))


@pytest.mark.parametrize("name", ON_DISTANCES)
def test_a_labelled_matrix_is_read_like_its_values(name):
    call, y = ON_DISTANCES[name], fc.pdist(ROWS)
    square = pd.DataFrame(fc.squareform(y), TABLE.index, TABLE.index)
    labels = pd.Series(LABELS, TABLE.index).iloc[::-1]
    assert_allclose(call(square, labels, metric="precomputed"), call(y, LABELS))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_frames_with_the_same_columns_are_matched_by_name(library):
    first = library({"x": ROWS[:, 0], "y": ROWS[:, 1]})
    second = library({"y": ROWS[:, 1], "x": ROWS[:, 0]})
    for metric in ("euclidean", "mahalanobis", "hamming", "gower", lambda u, v: u[0] - v[0]):
        expected = fc.cdist(ROWS, ROWS, metric)
        assert_allclose(fc.cdist(first, second, metric), expected, atol=1e-14)
    assert_allclose(fc.distributed.cdist(first, second), fc.cdist(ROWS, ROWS))


def test_distances_to_the_training_rows_are_matched_by_name():
    square = pd.DataFrame(D, [*"abcd"], [*"abcd"])
    fit = fc.pam(square, 2, "precomputed")
    assert_array_equal(fit.predict(square.iloc[:, ::-1]), [0, 0, 0, 1])
    assert_array_equal(fit.predict(pd.DataFrame(D)), [0, 0, 0, 1])


def test_labelled_parameters_are_matched_to_the_columns():
    table = pd.DataFrame(ROWS, columns=["x", "y"])
    swapped = table[["y", "x"]]
    inverse = pd.DataFrame(np.linalg.inv(swapped.cov()), swapped.columns, swapped.columns)
    for metric, given in [
        ("seuclidean", {"V": swapped.var()}),
        ("mahalanobis", {"VI": inverse}),
    ]:
        expected = fc.squareform(fc.pdist(ROWS, metric))
        for cdist in (fc.cdist, fc.distributed.cdist):
            assert_allclose(cdist(table, table, metric, **given), expected)
    columns = pd.DataFrame({"x": [0.0, 9], "y": [9.0, 0]})
    model = fc.estimators.KMeans(2, init=columns[["y", "x"]]).fit(columns)
    assert_array_equal(model.labels_, [0, 1])


@pytest.mark.parametrize("optimal_ordering", [False, True])
def test_a_metric_means_nothing_beside_a_condensed_vector(optimal_ordering):
    y = fc.pdist(ROWS)
    found = fc.linkage(y, "ward", lambda u, v: 1, optimal_ordering)
    assert_array_equal(found, fc.linkage(y, "ward", optimal_ordering=optimal_ordering))


@pytest.mark.filterwarnings("ignore:.*lack most of their values")
def test_gower_names_an_empty_row():
    with pytest.raises(ValueError, match="; row 2 is empty"):
        fc.linkage([[1, "a"], [2, "b"], [None, None]], metric="gower")


@pytest.mark.parametrize("codes", [["36 months", "60 months"], ["1A", "2B", "3C", "1B"]])
def test_codes_are_not_taken_for_quantities(codes):
    assert (fc.pdist(pd.DataFrame({"code": codes}), "gower") == 1).all()


@pytest.mark.parametrize("ddof", [None, np.nan, "1"])
def test_ddof_must_be_a_number(ddof):
    for name, metric in [("pdist", "seuclidean"), ("distributed.cdist", "mahalanobis")]:
        with pytest.raises(ValueError, match="ddof must be a finite number"):
            CALLS[name](ROWS, None, metric=metric, ddof=ddof)
    for function in (fc.scale, fc.mahalanobis_scores):
        with pytest.raises(ValueError, match="ddof must be a finite number"):
            function(ROWS, ddof=ddof)


def test_odd_options_are_refused():
    with pytest.raises(ValueError, match="force must be"):
        fc.squareform(D, force="x")
    with pytest.raises(ValueError, match="no line break"):
        fc.to_newick(TREE, [*"abcde", "f\ng"])
    with pytest.raises(ValueError, match="Did you mean 'euclidean'"):
        fc.pdist(ROWS, "euclidian")


def test_the_literal_types_list_the_names_that_work():
    assert {*get_args(_types.LinkageMethod)} == {*BUILT_IN}
    names = {*get_args(_types.MetricName)} - {"precomputed"}
    assert {*METRICS} <= names <= {*_metrics.BY_NAME}
