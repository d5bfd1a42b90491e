import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scipy.cluster.hierarchy as sch
import scipy.spatial.distance as ssd
import seaborn
import sklearn.cluster
from numpy.testing import assert_array_equal

import fastclust as fc

X = np.random.default_rng(0).integers(0, 5, (60, 8)).astype(float)


def is_patched():
    """SciPy overflows here."""
    return ssd.pdist([[0.0], [1e200]])[0] == 1e200


@pytest.fixture
def patched():
    with fc.patch_scipy():
        yield


@pytest.fixture
def trees_built(monkeypatch):
    calls, build = [], fc._bindings.core.linkage
    monkeypatch.setattr(
        fc._bindings.core, "linkage", lambda *a, **k: calls.append(a) or build(*a, **k)
    )
    return calls


@pytest.mark.newest_peers
@pytest.mark.unsanitized
def test_scipys_own_tests_pass(tmp_path):
    home = sch.__package__  # scipy.cluster, until 1.18 made a package of hierarchy
    modules = [f"{home}.tests.test_hierarchy", "scipy.spatial.tests.test_distance"]
    options = ["-q", "-rf", "--tb=line", "-p", "scipy_suite", "-p", "no:cacheprovider"]
    options += ["-k", "not iris_nonC"]  # which are slow, and only run SciPy's Python metrics
    paths = filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
    output = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "--pyargs", *modules],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths), "PYTEST_ADDOPTS": ""},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ).stdout
    assert not re.findall(r"^FAILED", output, re.MULTILINE), output
    passed = re.search(r"(\d+) passed", output)
    assert passed, output
    assert int(passed[1]) > 500
    assert "error" not in output.splitlines()[-1]


def test_the_patch_undoes_cleanly():
    before = dict(vars(sch)), dict(vars(ssd))
    fc.patch_scipy()
    imported_meanwhile = ssd.pdist
    with fc.patch_scipy():
        assert is_patched()
    assert is_patched()
    fc.unpatch_scipy()
    fc.unpatch_scipy()
    assert (vars(sch), vars(ssd)) == before
    assert imported_meanwhile([[0.0], [1e200]])[0] == np.inf


def test_an_error_ends_the_block_and_the_patch():
    with pytest.raises(ValueError, match="dimensional"), fc.patch_scipy():
        ssd.pdist([1, 2, 3])
    assert not is_patched()


def test_a_rejected_call_goes_to_scipy_with_one_warning():
    miscounted = sch.linkage(X)
    miscounted[:, 3] = 1
    expected = sch.fcluster(miscounted, 1.0)
    with fc.patch_scipy(), pytest.warns(fc.FallbackWarning, match="row 0 .* count") as caught:
        assert_array_equal(sch.fcluster(miscounted, 1.0), expected)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_call_that_both_reject_raises_scipys_error(patched):
    with pytest.raises(ValueError, match="Invalid method: tidy"):
        sch.linkage(X, "tidy")


@pytest.mark.parametrize("data", [X.astype(np.longdouble), np.ma.masked_equal(X, 0)])
def test_arrays_that_scipy_reads_differently_are_left_to_it(data):
    expected = ssd.cdist(data, data)
    with fc.patch_scipy():
        assert_array_equal(ssd.cdist(data, data), expected, strict=True)


@pytest.mark.parametrize("metric", ["chebyshev", "hamming", "jaccard", "euclidean"])
@pytest.mark.parametrize("container", [np.array, pd.DataFrame, list])
def test_missing_values_are_left_to_scipy(metric, container):
    data = container([[1, 0, np.nan], [1, 0, 0], [0, 2, 1]])
    expected = ssd.pdist(data, metric), ssd.cdist(X[:, :3], data, metric)
    with fc.patch_scipy():
        assert_array_equal(ssd.pdist(data, metric), expected[0])
        assert_array_equal(ssd.cdist(X[:, :3], XB=data, metric=metric), expected[1])


def test_columns_in_another_order_are_left_to_scipy(patched):
    frame = pd.DataFrame(X)
    assert_array_equal(ssd.cdist(frame, frame.iloc[:, ::-1]), ssd.cdist(X, X[:, ::-1]))


def test_patched_names_can_be_pickled(patched):
    for function in (sch.linkage, ssd.pdist):
        assert pickle.loads(pickle.dumps(function)) is function


def test_functions_that_are_not_replaced_follow(patched, trees_built):
    sch.ward(X)
    sch.fclusterdata(X, 1.0)
    assert len(trees_built) == 2


@pytest.mark.parametrize("linkage", ["ward", "average", "complete"])
def test_scikit_learn_gets_the_same_labels(linkage, trees_built):
    model = sklearn.cluster.AgglomerativeClustering(5, linkage=linkage)
    expected = model.fit_predict(X)
    with fc.patch_scipy():
        assert_array_equal(model.fit_predict(X), expected)
    assert len(trees_built) == 1


def clustermap_orders(data, **options):
    plt.switch_backend("agg")
    grid = seaborn.clustermap(
        data, figsize=(2, 2), xticklabels=False, yticklabels=False, **options
    )
    plt.close(grid.figure)
    return grid.dendrogram_row.reordered_ind, grid.dendrogram_col.reordered_ind


@pytest.mark.parametrize("options", [{}, {"method": "complete", "metric": "cityblock"}])
def test_clustermap_has_the_same_order(options, monkeypatch, trees_built):
    monkeypatch.setitem(sys.modules, "fastcluster", None)  # which seaborn would prefer
    expected = clustermap_orders(pd.DataFrame(X), **options)
    with fc.patch_scipy():
        assert clustermap_orders(pd.DataFrame(X), **options) == expected
    assert len(trees_built) == 2


@pytest.mark.parametrize(
    ("method", "metric"),
    [("single", "correlation"), ("ward", "euclidean"), ("average", "cosine")],
)
def test_clustermap_can_take_us_for_fastcluster(method, metric, monkeypatch):
    data = np.random.default_rng(1).random((40, 9))
    monkeypatch.setitem(sys.modules, "fastcluster", None)
    expected = clustermap_orders(data, method=method, metric=metric)
    monkeypatch.setitem(sys.modules, "fastcluster", fc)
    assert clustermap_orders(data, method=method, metric=metric) == expected
