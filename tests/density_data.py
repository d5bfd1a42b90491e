"""Rows with dense regions of several sizes, and more or fewer ties."""

import numpy as np

KINDS = ["blobs", "rounded", "duplicates", "wide"]
METRICS = [
    "sqeuclidean",
    "seuclidean",
    "cosine",
    "haversine",
    "cityblock",
    "chebyshev",
    "gower",
]


def rows(kind, n, metric=None, seed=0):
    random = np.random.default_rng(seed)
    d = 24 if kind == "wide" else 2 if metric == "haversine" else 3
    group = random.integers(6, size=n)
    X = 4 * random.normal(size=(6, d))[group]
    X += random.normal(size=(n, d)) * random.uniform(0.3, 1.5, (6, 1))[group]
    if kind == "rounded":
        X = (2 * X).round() / 2 + 0.25
    if kind == "duplicates":
        X = X[(n * random.random(n) ** 2).astype(int)]
    return X / 30 if metric == "haversine" else X
