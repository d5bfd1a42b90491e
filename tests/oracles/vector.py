"""Linkage of observations, from the definitions of the distances between clusters."""

import numpy as np


def _squared_gaps(A, B):
    return ((A[:, None] - B[None]) ** 2).sum(axis=2)


def assert_merges_are_smallest(X, Z, method, weights=None):
    """Replay Z, and check that each merge is of a closest pair, at their distance.

    The metric is Euclidean, and squared Euclidean for average linkage.
    """
    X = np.asarray(X, dtype=np.longdouble)
    X = X - X[0]
    n = len(X)
    weights = np.ones(n) if weights is None else weights
    squares = _squared_gaps(X, X)
    centres, sizes = X.copy(), np.array(weights, dtype=np.longdouble)
    slot_of = {i: i for i in range(n)}
    owner = np.arange(n)

    def costs_from(slot):
        own = owner == slot
        if method in ("single", "complete"):
            reduce, start = (np.minimum, np.inf) if method == "single" else (np.maximum, 0)
            costs = np.full(n, start, dtype=np.longdouble)
            reduce.at(costs, owner, reduce.reduce(squares[own]))
        elif method == "average":
            costs = np.zeros(n, dtype=np.longdouble)
            np.add.at(costs, owner, weights[own] @ squares[own] * weights)
            costs /= sizes[slot] * sizes
        else:
            costs = _squared_gaps(centres[[slot]], centres)[0]
            if method == "ward":
                costs *= 2 * sizes[slot] * sizes / (sizes[slot] + sizes)
        is_other = (np.bincount(owner, minlength=n) > 0) & (np.arange(n) != slot)
        return np.where(is_other, costs, np.inf)

    table = np.array([costs_from(i) for i in range(n)])
    assert Z.shape == (n - 1, 4)
    for k, (left, right, height, count) in enumerate(Z):
        assert left < right
        a, b = slot_of.pop(int(left)), slot_of.pop(int(right))
        cost = np.longdouble(height) ** (1 if method == "average" else 2)
        assert abs(cost - table[a, b]) <= 1e-12 * cost, f"merge {k} has the wrong height"
        assert cost <= table.min() * (1 + 1e-12), f"merge {k} is not a smallest one"
        share = 0.5 if method == "median" else sizes[b] / (sizes[a] + sizes[b])
        centres[a] += share * (centres[b] - centres[a])
        sizes[a] += sizes[b]
        owner[owner == b] = slot_of[n + k] = a
        assert count == (owner == a).sum()
        table[a] = table[:, a] = costs_from(a)
        table[b] = table[:, b] = np.inf
