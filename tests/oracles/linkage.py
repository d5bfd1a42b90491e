"""Distances between clusters from their definitions, with no update formula."""

from itertools import combinations

import numpy as np


def _between(method, X, a, b):
    """A cluster maps each of its rows to 2 ** -depth, its weight under the halving methods."""
    A, B = X[list(a)], X[list(b)]
    pairs = np.linalg.norm(A[:, None] - B, axis=2)
    wa, wb = np.array(list(a.values())), np.array(list(b.values()))
    gap = np.linalg.norm(A.mean(axis=0) - B.mean(axis=0))
    return {
        "single": pairs.min(),
        "complete": pairs.max(),
        "average": pairs.mean(),
        "weighted": wa @ pairs @ wb,
        "centroid": gap,
        "median": np.linalg.norm(wa @ A - wb @ B),
        "ward": gap * np.sqrt(2 * len(A) * len(B) / (len(A) + len(B))),
    }[method]


def replay(Z, X, method):
    """Check that each merge joins a closest pair of clusters, at their distance."""
    clusters = {i: {i: 1.0} for i in range(len(X))}
    for node, (left, right, height, size) in enumerate(Z, len(X)):
        least = min(_between(method, X, a, b) for a, b in combinations(clusters.values(), 2))
        a, b = clusters.pop(int(left)), clusters.pop(int(right))
        np.testing.assert_allclose([_between(method, X, a, b), least], height, 1e-9, 1e-7)
        clusters[node] = {row: weight / 2 for row, weight in (a | b).items()}
        assert size == len(clusters[node])
    assert len(clusters) == 1
