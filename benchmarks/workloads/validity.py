"""Silhouettes against scikit-learn."""

from functools import partial

import numpy as np

from benchmarks.case import Case, Target
from benchmarks.data import points

N, D = 10_000, 16


def data(kind, k):
    """Label each row by the nearest of the first k."""
    X = points(kind, N, D)
    return X, np.argmin([((X - centre) ** 2).sum(axis=1) for centre in X[:k]], axis=0)


def ours(X, labels):
    import fastclust as fc

    return fc.silhouette(X, labels)


def theirs(X, labels):
    from sklearn.metrics import silhouette_samples

    return silhouette_samples(X, labels)


CASES = [
    Case(
        f"{kind} {N}x{D}, k={k}",
        partial(data, kind, k),
        ours,
        {"scikit-learn": theirs},
        agree=partial(np.allclose, atol=1e-7),
    )
    for kind, k in (("blobs", 10), ("gaussian", 2), ("uniform", 100), ("integers", 10))
]

TARGETS = [Target("silhouette", "Silhouette", 15, CASES)]
