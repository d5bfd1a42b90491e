"""Trees and divisive clustering, straight from their definitions."""

from itertools import pairwise

import numpy as np


def members(Z):
    """Return the leaves of every node, from left to right."""
    nodes = [[i] for i in range(len(Z) + 1)]
    for left, right in Z[:, :2].astype(int):
        nodes.append(nodes[left] + nodes[right])
    return nodes


def random_tree(rng, n, heights):
    roots, sizes, rows = list(range(n)), [1] * n, []
    for height in heights:
        a, b = (roots.pop(rng.integers(len(roots))) for _ in range(2))
        roots.append(len(sizes))
        sizes.append(sizes[a] + sizes[b])
        rows.append([a, b, height, sizes[-1]])
    return np.array(rows, dtype=float).reshape(-1, 4)


def chain(n):
    """Return the single linkage tree of the points 0, 1, 4, 9, ..."""
    k = np.arange(n - 1.0)
    Z = np.column_stack([k + 1, n + k - 1, 2 * k + 1, k + 2])
    Z[0, :2] = 0, 1
    return Z


def partition(labels):
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in set(labels)}


def cut_at(Z, height):
    n, nodes = len(Z) + 1, [frozenset(node) for node in members(Z)]
    high = [nodes[n + k] for k in range(n - 1) if Z[k, 2] > height]
    whole = [node for node in nodes if not any(other <= node for other in high)]
    return {node for node in whole if not any(node < other for other in whole)}


def cophenetic(Z):
    nodes, square = members(Z), np.zeros((len(Z) + 1,) * 2)
    for left, right, height, _ in Z:
        square[np.ix_(nodes[int(left)], nodes[int(right)])] = height
    return (square + square.T)[np.triu_indices(len(square), 1)]


def path_length(order, D):
    return sum(D[a, b] for a, b in pairwise(order))


def shortest_order_by_trial(Z, D):
    orders = [[[i]] for i in range(len(D))]
    for left, right in Z[:, :2].astype(int):
        pairs = [(a, b) for a in orders[left] for b in orders[right]]
        orders.append([a + b for a, b in pairs] + [b + a for a, b in pairs])
    return min(path_length(order, D) for order in orders[-1])


def shortest_order_by_table(Z, D):
    """The same length, from a table of every subtree's best path between any two leaves."""

    def product(A, B):
        return np.array([(row[:, None] + B).min(axis=0) for row in A])

    nodes, tables = members(Z), [np.zeros((1, 1))] * len(D)
    for a, b in Z[:, :2].astype(int):
        cross = product(product(tables[a], D[np.ix_(nodes[a], nodes[b])]), tables[b])
        inf = [np.full_like(tables[side], np.inf) for side in (a, b)]
        tables.append(np.block([[inf[0], cross], [cross.T, inf[1]]]))
    return tables[-1].min()


def _sums(D, rows, columns):
    return np.cumsum(D[np.ix_(rows, columns)], axis=1)[:, -1]  # strictly in order


def _splinter(D, group):
    rest = list(group)
    splinter = [rest.pop(_sums(D, rest, rest).argmax())]
    while len(rest) > 1:
        to_rest = _sums(D, rest, rest) / (len(rest) - 1)
        excess = to_rest - _sums(D, rest, splinter) / len(splinter)
        if excess.max() <= 0:
            break
        splinter = sorted([*splinter, rest.pop(excess.argmax())])
    return tuple(splinter), tuple(rest)


def diana(D):
    n = len(D)
    apart = np.where(np.eye(n, dtype=bool), -np.inf, D)
    diameters, splits = {tuple(range(n)): apart.max()}, []
    while len(splits) < n - 1:
        group = max(diameters, key=lambda group: (diameters[group], -group[0]))
        parts = _splinter(D, group)
        splits.append((group, parts, diameters.pop(group)))
        diameters.update({part: apart[np.ix_(part, part)].max() for part in parts})
    ids, rows = {(i,): i for i in range(n)}, []
    for group, parts, height in reversed(splits):
        rows.append([*sorted(ids[part] for part in parts), height, len(group)])
        ids[group] = len(ids)
    return np.array(rows, dtype=float).reshape(-1, 4)
