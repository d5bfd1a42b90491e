"""An error's way out works in the function that raised it.

Each test takes the code that the message suggests, and runs it.
"""

import ast
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from public_calls import CALLS, LABELS, ON_DISTANCES, ON_OBSERVATIONS, ROWS, TREE
from scipy import sparse

import fastclust as fc

D = fc.squareform(fc.pdist(ROWS))
TABLE = pd.DataFrame(ROWS, list("abcdef"), ["x", "y"])
MIXED = TABLE.assign(town=["Oslo", "Lima"] * 3)
SIZES = pd.DataFrame({"size": ["small", "medium", "large"]})
WORDS = ["ACGT", "ACGA", "TTTT"]


def message_of(call, *args, **keywords):
    with pytest.raises((TypeError, ValueError)) as caught:
        call(*args, **keywords)
    return str(caught.value)


def keywords_in(advice):
    found = re.findall(r'(\w+)=("\w+"|\{.*\}|[\d.]*\d)', advice)
    return {name: ast.literal_eval(value) for name, value in found}


@pytest.mark.parametrize("name", ON_DISTANCES | ON_OBSERVATIONS)
def test_both_readings_of_a_square(name):
    call = CALLS[name]
    if_distances, if_rows = message_of(call, D, LABELS).split("; if its rows")
    assert "looks like a square distance matrix" in if_distances
    wider = np.column_stack([D, np.zeros(6)])  # the same rows, but not square
    if name not in ("distributed.kmeans", "distributed.prototype_linkage"):
        assert_allclose(call(D, LABELS, **keywords_in(if_rows)), call(wider, LABELS), 1e-9)
    else:
        assert_allclose(call(D, LABELS, **keywords_in(if_rows)), [D.mean(axis=0)])
    if re.search(r'pass (method="\w+" and )?metric=', if_distances):
        keywords = keywords_in(if_distances)
        expected = call(ROWS, LABELS, **keywords | {"metric": "euclidean"})
        if name == "plot.heatmap":
            expected = call(ROWS, LABELS, row_linkage="average")
        assert_allclose(call(D, LABELS, **keywords), expected, 1e-9)
    else:
        assert name not in ON_DISTANCES


TAKE_TEXT = {"profile", "plot.profile", "scale", "column_kinds"}


@pytest.mark.parametrize("name", sorted(CALLS.keys() - TAKE_TEXT))
def test_a_column_of_text(name):
    call = CALLS[name]
    message = message_of(call, MIXED, LABELS)
    assert "column 'town' holds text" in message
    assert "drop it" in message
    assert_allclose(call(MIXED.drop(columns="town"), LABELS), call(ROWS, LABELS), 1e-9)
    if keywords := keywords_in(message):
        coded = MIXED.assign(town=[0, 1] * 3)
        assert_allclose(call(MIXED, LABELS, **keywords), call(coded, LABELS, **keywords))


@pytest.mark.parametrize("name", sorted(CALLS.keys() - {"column_kinds"}))
def test_a_missing_value(name):
    call, gappy = CALLS[name], TABLE.copy()
    gappy.iloc[2, 1] = np.nan
    try:
        call(gappy, LABELS)
    except ValueError as error:
        if keywords := keywords_in(str(error)):
            assert np.isfinite(call(gappy, LABELS, **keywords)).any()
    else:
        lenient = ("pdist", "cdist", "distributed.cdist", "scale", "profile", "plot.heatmap")
        assert name in (*lenient, "plot.clusters", "plot.profile", "estimators.HDBSCAN")


def single(D):
    return fc.linkage(D, metric="precomputed")


def predict(X):
    return fc.pam(TABLE, 2).predict(X)


def centres(X):
    return fc.kmeans(X, 1).centers


def widths(labels):
    return fc.silhouette(TABLE.reset_index(drop=True), labels)


def widths_by_name(labels):
    return fc.silhouette(TABLE, labels)


def gower(X, **keywords):
    return fc.pdist(X, "gower", **keywords)


HOLE = D.copy()
HOLE[0, 1] = np.nan
SKEW = np.triu(np.ones_like(D), 1) - np.tril(np.ones_like(D), -1)
AGES = pd.Series([1, 2, 3, 7, 8, 9], name="age")
SHUFFLED = pd.Series(LABELS).iloc[::-1]
STRANGERS = pd.Series(LABELS, list("uvwxyz"))
WIDTHS = fc.silhouette(ROWS, LABELS)

# The call, its faulty argument, the advice (an expression, keywords, or both), and the answer.
CASES = [
    (single, np.tril(D), "D + D.T", single(D)),
    (single, HOLE, "np.fmax(D, D.T)", single(D)),
    (single, D + SKEW, "(D + D.T) / 2", single(D)),
    (single, 1 - D / 64, "1 - D", single(D / 64)),
    (single, 64 - D, "D.max() - D", single(D)),
    (predict, ROWS[1], "[X]", [1]),
    (predict, TABLE.iloc[1, ::-1], "X.to_frame().T", [1]),
    (lambda X: fc.kmeans(ROWS, 2, init=ROWS[:2]).predict(X), [21, 30], "[X]", [1]),
    (centres, AGES, "X.to_frame()", [[5]]),
    (centres, pl.Series(AGES), "X.to_frame()", [[5]]),
    (lambda X: fc.estimators.KMeans(1).fit(X).cluster_centers_, AGES, "X.to_frame()", [[5]]),
    (
        lambda X: fc.estimators.KMedoids(2).fit(TABLE).predict(X),
        TABLE.iloc[1],
        "X.to_frame().T",
        [1],
    ),
    (centres, TABLE.to_dict("records"), "pd.DataFrame(X)", [ROWS.mean(axis=0)]),
    (gower, TABLE.to_dict("records"), "pd.DataFrame(X)", gower(ROWS)),
    (
        lambda Y: fc.cophenet(TREE, Y)[0],
        D,
        "squareform(D)",
        fc.cophenet(TREE, fc.pdist(ROWS))[0],
    ),
    (centres, AGES.tolist(), "np.reshape(X, (-1, 1))", [[5]]),
    (centres, pl.LazyFrame({"x": [1, 3]}), "X.collect()", [[2]]),
    (
        lambda X: fc.distributed.kmeans(X, 1).centers,
        sparse.csr_array(ROWS),
        "X.toarray()",
        [ROWS.mean(axis=0)],
    ),
    (lambda X: fc.pam(X, 2).labels, AGES, "X.to_frame()", [0, 0, 0, 1, 1, 1]),
    (fc.linkage, pd.Series(fc.pdist(ROWS)), "np.asarray(X)", single(D)),
    (fc.linkage, [0, 5], "np.reshape(X, (-1, 1))", [[0, 1, 5, 2]]),
    (fc.pdist, WORDS, '[list(s) for s in X] with metric="hamming"', [0.25, 0.75, 1]),
    (fc.pdist, pl.Series(WORDS), '[list(s) for s in X] with metric="hamming"', [0.25, 0.75, 1]),
    (fc.pdist, pd.DataFrame({"x": 1, "e": list(ROWS)}), "X['e']", fc.pdist(ROWS)),
    (gower, pd.DataFrame({"z": ["1", "2", "X"]}), """kinds={'z': "nominal"}""", [1, 1, 1]),
    (
        lambda X, **k: gower(X, **{"kinds": {"size": "ordinal"}} | k),
        SIZES,
        "kinds={'size': ['small', 'medium', 'large']}",
        [0.5, 1, 0.5],
    ),
    (widths, SHUFFLED, "labels.loc[X.index]", WIDTHS),
    (widths, SHUFFLED, "np.asarray(labels)", fc.silhouette(ROWS, LABELS[::-1])),
    (widths_by_name, STRANGERS, "np.asarray(labels)", WIDTHS),
    (
        lambda Z, **k: fc.cut(Z, **k or {"n_clusters": 9.5}),
        TREE,
        "height=9.5",
        [0, 1, 0, 1, 0, 2],
    ),
]


@pytest.mark.parametrize(("call", "faulty", "advice", "expected"), CASES)
def test_advice_gives_the_right_answer(call, faulty, advice, expected):
    assert advice in message_of(call, faulty)
    keywords = keywords_in(advice)
    expression = "X" if re.match(r"\w+=", advice) else advice.split(" with ")[0]
    names = {"np": np, "pd": pd, "squareform": fc.squareform, "X": faulty, "D": faulty}
    if "labels" in expression:
        names |= {"labels": faulty, "X": TABLE.reset_index(drop=True)}
    assert_allclose(call(eval(expression, names), **keywords), expected, 1e-12)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("names", [{}, {"name": list("abcdef")}])
def test_advice_on_a_matrix_says_how_to_take_it_out_of_its_frame(library, names):
    X = library(names | dict(zip("abcdef", np.tril(D).T, strict=True)))
    mirror, numbers = message_of(single, X).split("pass ")[1].split(", where D = ")
    assert_allclose(single(eval(mirror, {"D": eval(numbers, {"np": np, "X": X})})), single(D))


def test_an_infinite_diagonal_is_no_similarity():
    assert "np.fill_diagonal(D, 0)" in message_of(single, np.where(np.eye(6), np.inf, D))


@pytest.mark.parametrize("metric", [None, "precomputed"])
@pytest.mark.parametrize("name", ["linkage", "pam", "silhouette", "estimators.KMedoids"])
def test_a_sparse_graph_is_never_to_be_made_dense(name, metric):
    graph = sparse.csr_array(D * (D < 10))
    assert "toarray" not in message_of(CALLS[name], graph, LABELS, metric=metric)


@pytest.mark.parametrize("name", [name for name in CALLS if not name.startswith("estimators")])
def test_an_unknown_keyword_is_unknown_to_the_function(name):
    function = name.split()[0].split(".")[-1]
    message = message_of(CALLS[name], ROWS, LABELS, colour=2)
    assert message.startswith(f"{function}() got an unexpected keyword argument 'colour'")


@pytest.mark.parametrize(
    ("name", "wrong", "right"),
    [
        ("linkage", "n_jobs", "n_threads"),
        ("kmeans", "n_jobs", "n_threads"),
        ("kmeans", "max_iters", "max_iter"),
        ("pam", "seed", "random_state"),
        ("pdist", "nanpolicy", "nan_policy"),
        ("plot.silhouette", "n_jobs", "n_threads"),
        ("plot.heatmap", "centre", "center"),
    ],
)
def test_the_nearest_keyword_is_suggested(name, wrong, right):
    assert f"Did you mean {right!r}?" in message_of(CALLS[name], ROWS, LABELS, **{wrong: 2})
    if name in ON_DISTANCES:
        message = message_of(CALLS[name], fc.pdist(ROWS), LABELS, **{wrong: 2})
        assert f"Did you mean {right!r}?" in message


@pytest.mark.parametrize(
    "fit", [fc.kmeans(ROWS, 2), fc.pam(ROWS, 2), fc.estimators.KMeans(2).fit(ROWS)]
)
@pytest.mark.parametrize("call", [fc.silhouette, fc.dunn, fc.calinski_harabasz])
def test_a_fit_in_place_of_its_labels(call, fit):
    attribute = message_of(call, ROWS, fit).split("pass its .")[1]
    assert np.isfinite(call(ROWS, getattr(fit, attribute))).all()


def test_a_method_in_place_of_the_numbers_of_clusters():
    keywords = keywords_in(message_of(fc.choose_k, ROWS, "ward"))
    assert_allclose(fc.choose_k(ROWS, **keywords).model, fc.ward(ROWS))


def test_observations_in_place_of_the_distances_to_correlate():
    assert "pass pdist(X)" in message_of(fc.cophenet, TREE, ROWS)
    assert fc.cophenet(TREE, fc.pdist(ROWS))[0] > 0
