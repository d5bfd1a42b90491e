import importlib
import inspect
import subprocess
import sys

import numpy as np
import pytest
import scipy.cluster.hierarchy as sch
import scipy.spatial.distance as ssd
from numpy.testing import assert_allclose

import fastclust as fc

PAIRS = [(fc.distance, ssd), (fc.hierarchy, sch)]
X = np.random.default_rng(0).random((30, 4))


@pytest.mark.newest_peers
@pytest.mark.parametrize(("ours", "theirs"), PAIRS)
def test_every_public_name_is_ours_or_scipys(ours, theirs):
    for name in theirs.__all__:
        assert name in dir(ours)
        assert (getattr(ours, name) is getattr(theirs, name)) != (name in ours.__all__)
    assert not hasattr(ours, "no_such_name")


@pytest.mark.parametrize(("ours", "theirs"), PAIRS)
def test_signatures_begin_with_scipys(ours, theirs):
    for name in set(ours.__all__) & set(theirs.__all__):
        mine = inspect.signature(getattr(ours, name)).parameters
        for place, wanted in enumerate(
            inspect.signature(getattr(theirs, name)).parameters.values()
        ):
            assert mine[wanted.name].kind == wanted.kind, name
            if wanted.kind == wanted.POSITIONAL_OR_KEYWORD:
                assert list(mine)[place] == wanted.name, name
            if mine[wanted.name].default != wanted.default:  # None stands for Euclidean
                assert (mine[wanted.name].default, wanted.default) == (None, "euclidean"), name


@pytest.mark.unsanitized
def test_without_the_extras():
    script = """
import pydoc, sys
sys.modules.update(scipy=None, sklearn=None, matplotlib=None)
import fastclust as fc
Z = fc.linkage([[0], [2], [7]])
print(fc.fcluster(Z, 0.5), fc.dendrogram(Z, no_plot=True)["ivl"], fc.to_tree(Z).count)
pydoc.render_doc(fc.hierarchy)
calls = "fc.distance.euclidean", "fc.patch_scipy()", "fc.dendrogram(Z)"
for call in (*calls, "import fastclust.estimators"):
    try:
        exec(call)
    except ImportError as error:
        print(str(error).split()[-1])
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    extras = [f"'fastclust[{extra}]'" for extra in ("scipy", "scipy", "plot", "sklearn")]
    assert run.stdout.splitlines() == ["[1 1 2] ['2', '0', '1'] 3", *extras], run.stderr


@pytest.mark.parametrize(
    "method", ["single", "complete", "average", "weighted", "ward", "centroid", "median"]
)
def test_fastclusters_calls(method):
    fastcluster = importlib.import_module("fastclust")
    expected = sch.linkage(X, method)
    assert_allclose(fastcluster.linkage(X, method=method, metric="euclidean"), expected)
    assert_allclose(fastcluster.linkage(ssd.pdist(X), method, preserve_input=False), expected)
    assert_allclose(getattr(fastcluster, method)(ssd.pdist(X)), expected)
    if method in ("single", "ward", "centroid", "median"):
        assert_allclose(fastcluster.linkage_vector(X, method, "euclidean"), expected)


def test_fastclusters_extra_argument():
    expected = sch.single(ssd.pdist(X, "minkowski", p=3))
    assert_allclose(fc.linkage_vector(X, "single", "minkowski", extraarg=3), expected)
