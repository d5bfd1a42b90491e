"""The core's row type: dtypes, lists of rows, and when distances are stored."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastclust._bindings import core
from fastclust.distance import pdist, squareform


def euclidean(X):
    return core.computed(X, "euclidean", None, 2, X.shape[1], False)


@pytest.mark.parametrize("wide", [np.float32, np.float64])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "uint8", "int8"])
def test_every_narrow_value_widens_exactly(isa, dtype, wide):
    if dtype == "bfloat16":
        dtype = pytest.importorskip("ml_dtypes").bfloat16
    rows = np.arange(1 << 16, dtype=np.uint16).view(dtype).reshape(256, -1)
    out = np.empty(rows.shape, wide)
    core.widen(core.Job(), rows, out)
    with np.errstate(invalid="ignore"):
        assert_array_equal(out, rows.astype(wide))


@pytest.mark.parametrize("count", [0, 1, 2, 33, 700])
@pytest.mark.parametrize("form", ["rows", "condensed", "square", "float32"])
def test_a_subset_has_the_distances_of_its_rows(form, count):
    rng = np.random.default_rng(count)
    X = rng.normal(size=(300, 5))
    dtype = np.float32 if form == "float32" else np.float64
    y = pdist(X, dtype=dtype)
    source = core.stored(squareform(y) if form == "square" else y, len(X))
    outer, inner = rng.integers(300, size=400), rng.integers(400, size=count)
    out = np.empty(count * (count - 1) // 2, dtype)
    with core.Job() as job:
        part = core.subset(job, euclidean(X) if form == "rows" else source, outer)
        core.gather_triangle(job, part, inner, out)
        assert_array_equal(out, pdist(X[outer][inner], dtype=dtype))
        core.gather_triangle(job, core.subset(job, part, inner), np.arange(count), out)
        assert_array_equal(out, pdist(X[outer][inner], dtype=dtype))


@pytest.mark.parametrize("points", [[-1], [3], [[0]]])
def test_a_list_of_rows_is_checked(points):
    with pytest.raises(ValueError, match="from 0 to 2"):
        core.subset(core.Job(), euclidean(np.eye(3)), points)


def test_storing_depends_on_cost_reads_and_budget():
    X = np.random.default_rng(0).random((50, 8))
    slow = core.computed(X, "jensenshannon", None, 2, 8, False)

    def is_stored(source, **access):
        return core.stored_if_cheaper(core.Job(), source, **access).is_stored

    assert is_stored(slow, reads=15)
    assert not is_stored(euclidean(X), reads=15)
    assert not is_stored(slow, reads=1)
    assert not is_stored(slow, reads=15, budget=1000)
