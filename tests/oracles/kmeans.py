"""Lloyd's algorithm and greedy k-means++, from their definitions, with exact means."""

import math
from fractions import Fraction

import numpy as np


def squared_distances(X, centres):
    """In float64, adding the columns in order."""
    X = np.asarray(X, dtype=np.float64)
    total = np.zeros((len(X), len(centres)))
    for column in range(X.shape[1]):
        total += (X[:, column, None] - centres[:, column]) ** 2
    return total


def nearest(X, centres):
    return squared_distances(X, centres).argmin(axis=1)


def mean(rows, weights):
    """The exact weighted mean, rounded once."""
    weights = [*map(Fraction, np.asarray(weights, dtype=np.float64).tolist())]
    total = sum(weights)
    return [
        float(sum(w * Fraction(x) for w, x in zip(weights, column, strict=True)) / total)
        for column in np.asarray(rows, dtype=np.float64).T.tolist()
    ]


def recentre(X, centres, weights=None):
    """One iteration. Empty clusters take the rows farthest from their centres, in order."""
    weights = np.ones(len(X)) if weights is None else weights
    distances = squared_distances(X, centres)
    labels, gaps = distances.argmin(axis=1), distances.min(axis=1)
    empty = [c for c in range(len(centres)) if not weights[labels == c].any()]
    strays = [i for i in np.argsort(-gaps, kind="stable") if gaps[i] > 0 and weights[i] > 0]
    for cluster, row in zip(empty, strays, strict=False):
        labels[row] = cluster
    return np.array(
        [
            mean(X[labels == c], weights[labels == c]) if weights[labels == c].any() else old
            for c, old in enumerate(centres)
        ]
    )


def greedy_rows(X, k, weights, random):
    X = np.asarray(X, dtype=np.float64)
    rows = [random.choice(len(X), p=weights / weights.sum())]
    while len(rows) < k:
        closest = squared_distances(X, X[rows]).min(axis=1)
        running = np.cumsum(weights * closest)
        trials = running.searchsorted(random.uniform(size=2 + int(math.log(k))) * running[-1])
        after = np.minimum(squared_distances(X, X[trials]), closest[:, None])
        rows.append(trials[(weights @ after).argmin()])
    return rows
