"""Checks both neighbour searches against a stable sort of all the distances."""

import numpy as np
from numpy.testing import assert_array_equal

import fastclust as fc
from engines import forcing, watching_indexes


def check_searches(X, D, ks, metric, index, queries, **keywords):
    """Check each k, and the radius of a k-th neighbour. Return the kinds of index that ran."""
    if queries is None:
        np.fill_diagonal(D, np.nan)  # which sorts last
    order = np.argsort(D, axis=1, kind="stable")
    with forcing(index=index), watching_indexes() as used:
        for k in ks:
            found = fc.nearest_neighbors(X, k, metric, queries=queries, **keywords)
            assert_array_equal(found.indices, order[:, :k])
            assert_array_equal(found.distances, np.take_along_axis(D, order[:, :k], axis=1))
            radius = found.distances[len(D) // 2, -1]
            pairs = fc.pairs_within(X, radius, metric, queries=queries, **keywords)
            first, second = np.nonzero(np.triu(radius >= D, 1 if queries is None else -len(D)))
            assert_array_equal([pairs.first, pairs.second], [first, second])
            assert_array_equal(pairs.distances, D[first, second])
    return set(used)
