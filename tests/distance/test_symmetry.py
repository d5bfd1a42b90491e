import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastclust as fc


def square(n, dtype=np.float64):
    return fc.squareform(np.random.default_rng(n).random(n * (n - 1) // 2)).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("n", [3, 8, 13, 67])
def test_every_entry_is_checked(n, dtype, isa):
    D = square(n, dtype)
    for i, j in np.ndindex(n, n):
        D[i, j], kept = (2, np.nan, np.inf)[(i + j) % 3], D[i, j]
        with pytest.raises(ValueError, match=rf"entry \({min(i, j)}, {max(i, j)}\)"):
            fc.squareform(D)
        D[i, j] = kept
    assert_array_equal(fc.squareform(D), D[np.triu_indices(n, 1)])


@pytest.mark.parametrize("rounding", [0, 1e-14])
def test_memory_order_does_not_matter(rounding):
    D, labels = square(70), np.arange(70) % 3
    D += np.tril(D) * rounding
    expected = fc.silhouette(fc.squareform(D), labels)
    assert_array_equal(fc.silhouette(np.asfortranarray(D), labels, "precomputed"), expected)
