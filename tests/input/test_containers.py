"""Every public function gives every container the same answer, or a clear error."""

import inspect

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from public_calls import CALLS, LABELS, ON_DISTANCES, ON_SQUARES, ON_TREES, ROWS, TREE
from scipy import sparse

import fastclust as fc


def named(X):
    return {f"x{k}": column for k, column in enumerate(X.T)}


def frame(X):
    return pd.DataFrame(named(X))


# Each table comes with labels in a container of the same family.
CONTAINERS = {
    "lists": (np.ndarray.tolist, np.ndarray.tolist),
    "Fortran order": (np.asfortranarray, lambda c: c[:, None]),
    "objects": (lambda X: X.astype(object), lambda c: c.astype(object)),
    "masked": (np.ma.array, np.ma.array),
    "pandas": (frame, pd.Series),
    "pandas nullable": (lambda X: frame(X).convert_dtypes(), lambda c: pd.array(c, "Int64")),
    "pandas vectors": (lambda X: pd.Series(list(X)), pd.Categorical),
    "frame of vectors": (lambda X: pd.DataFrame({"e": list(X)}), pd.DataFrame),
    "polars": (lambda X: pl.DataFrame(named(X)), pl.Series),
    "polars lists": (lambda X: pl.Series(X.tolist()), lambda c: pl.Series(c, dtype=pl.Int128)),
    "polars arrays": (lambda X: pl.DataFrame({"e": X}), lambda c: pl.DataFrame({"c": c})),
    "Arrow table": (lambda X: pa.table(named(X)), lambda c: pa.chunked_array([c])),
    "Arrow batch": (lambda X: pa.record_batch(named(X)), pa.array),
    "Arrow lists": (lambda X: pa.array(X.tolist()), lambda c: pa.table({"c": c})),
    "xarray": (xr.DataArray, xr.DataArray),
    "Dask array": (da.from_array, da.from_array),
}
REFUSED = {
    "lazy": (lambda X: pl.LazyFrame(named(X)), r"X\.collect\(\)"),
    "dict": (named, "not a dict"),
    "generator": (iter, "expected an array"),
    "Dask frame": (lambda X: dd.from_pandas(frame(X), 2), r"X\.compute\(\)"),
}
SQUARE = fc.squareform(fc.pdist(ROWS))
EVERY_CALL = {
    **{name: (call, ROWS) for name, call in CALLS.items()},
    **{name: (lambda Z, c, f=call: f(Z), TREE) for name, call in ON_TREES.items()},
    **{name: (lambda D, c, f=call: f(D), SQUARE) for name, call in ON_SQUARES.items()},
}


@pytest.mark.filterwarnings("ignore:More than 20 figures")
@pytest.mark.parametrize("name", EVERY_CALL)
def test_every_container_gives_the_same_answer_or_a_clear_error(name):
    call, values = EVERY_CALL[name]
    expected = call(values, LABELS)
    for kind, (table, labels) in CONTAINERS.items():
        assert_allclose(call(table(values), labels(LABELS)), expected, 1e-12, err_msg=kind)
    for kind, (table, message) in REFUSED.items():
        is_at_home = kind == "Dask frame" and name.startswith("distributed")
        if is_at_home:
            assert_allclose(call(table(values), LABELS), expected, 1e-12, err_msg=kind)
        else:
            with pytest.raises((TypeError, ValueError), match=message):
                call(table(values), LABELS)


@pytest.mark.filterwarnings("ignore:More than 20 figures")
@pytest.mark.parametrize("name", EVERY_CALL)
def test_a_sparse_matrix_gives_the_same_answer_or_a_clear_error(name):
    call, values = EVERY_CALL[name]
    try:
        found = call(sparse.csr_array(values), LABELS)
    except (TypeError, ValueError) as error:
        message = str(error)
    else:
        assert_allclose(found, call(values, LABELS), 1e-12)
        return
    needs_dense = ("scale", "mahalanobis_scores", "column_kinds", "plot.heatmap", "distributed")
    assert name not in CALLS or name.startswith(needs_dense)
    assert "sparse" in message.lower()


def test_no_public_function_is_left_out():
    shortcuts = "single complete average weighted ward centroid median"
    others = "patch_scipy unpatch_scipy show_config is_valid_linkage partition_matrix compare"
    covered = {name.split()[0] for name in EVERY_CALL}
    covered |= {*shortcuts.split(), *others.split(), "plot.choose_k", "plot.condensed_tree"}
    public = {
        f"{module.__name__}.{name}".removeprefix("fastclust.")
        for module in (fc, fc.plot, fc.distributed, fc.estimators)
        for name in module.__all__
        if module is fc.estimators or inspect.isfunction(getattr(module, name))
    }
    assert not public - covered, "add these to tests/public_calls.py"


@pytest.mark.parametrize("name", ON_DISTANCES)
def test_a_condensed_vector_may_be_any_array_but_no_series(name):
    call, y = ON_DISTANCES[name], fc.pdist(ROWS)
    for vector in (y.tolist(), pa.array(y), xr.DataArray(y)):
        assert_allclose(call(vector, LABELS), call(y, LABELS))
    for series in (pd.Series(y), pl.Series(y), pa.chunked_array([y])):
        with pytest.raises(ValueError, match="one column of a table"):
            call(series, LABELS)


def test_arrow_labels_mark_rows_in_no_cluster():
    X = [[0], [1], [8], [9], [50]]
    widths = fc.silhouette(X, pa.array([0, 0, 1, 1, -1]))
    assert_allclose(widths, [15 / 17, 13 / 15, 13 / 15, 15 / 17, np.nan])
    with pytest.raises(ValueError, match="label of row 4 is missing"):
        fc.silhouette(X, pa.array([0, 0, 1, 1, None]))


def test_a_cut_from_cut_tree_serves_as_labels():
    expected = fc.silhouette(ROWS, fc.cut(TREE, 2))
    assert_array_equal(fc.silhouette(ROWS, fc.cut_tree(TREE, 2)), expected)


@pytest.mark.parametrize("sequence", [pa.array, pl.Series, pd.Series, xr.DataArray])
def test_leaves_are_named_by_their_values(sequence):
    names = list("abcdef")
    assert fc.to_newick(TREE, sequence(names)) == fc.to_newick(TREE, names)


def test_vectors_of_unequal_lengths_or_beside_other_columns_are_explained():
    with pytest.raises(ValueError, match="row 1 has none"):
        fc.pdist(pl.Series([[1.0, 2.0], None, [0.0, 1.0]]))
    with pytest.raises(ValueError, match=r"pass X\['e'\] alone"):
        fc.pdist(pd.DataFrame({"x": ROWS[:, 0], "e": list(ROWS)}))


def test_dask_frames_may_mix_numbers_flags_and_nullable_columns():
    table = frame(ROWS).astype({"x0": "Int64"}).assign(flag=LABELS == 1, c=LABELS)
    table.index = list("uvwxyz")
    lazy = dd.from_pandas(table, 2)
    widths = fc.distributed.silhouette(lazy[["x0", "x1", "flag"]], lazy["c"])
    assert_allclose(widths.compute(), fc.silhouette(table.drop(columns="c"), LABELS))


@pytest.mark.parametrize("policy", ["propagate", "omit"])
def test_integers_keep_all_their_bits_where_only_equality_matters(policy):
    X = np.array([[2**60, 0], [2**60 + 1, 0]])
    mixed = frame(X).astype({"x1": float})
    wide = pl.DataFrame(named(X)).cast(pl.Int128)
    for table in (X, -X, X.astype(np.uint64), X.tolist(), mixed, pl.from_pandas(mixed), wide):
        assert fc.pdist(table, "mismatches", nan_policy=policy) == [1]
    lazy = da.from_array(X, 1)
    assert fc.distributed.cdist(lazy, lazy, "mismatches", nan_policy=policy)[0, 1] == 1
    assert_array_equal(fc.pam(X, 2, "hamming", nan_policy=policy).predict(X), [0, 1])
    assert fc.pdist(pl.DataFrame({"x": [0, 3]}).cast(pl.Int128)) == [3]
