"""DBSCAN and HDBSCAN* from their definitions, on a square matrix of distances."""

from dataclasses import dataclass, field
from fractions import Fraction
from math import inf

import numpy as np
from scipy.sparse.csgraph import connected_components


def by_first_row(labels):
    numbers = {-1: -1}
    return np.array([numbers.setdefault(label, len(numbers) - 1) for label in labels])


def dbscan(D, eps, min_samples, weights=None):
    """Return the labels and the mask of core rows."""
    near = (eps >= D) & (inf > D)
    core = near @ (np.ones(len(D)) if weights is None else weights) >= min_samples
    labels = np.full(len(D), -1)
    labels[core] = by_first_row(connected_components(near[core][:, core])[1])
    for row in np.flatnonzero(~core):
        labels[row] = min(labels[core & near[row]], default=-1)
    return labels, core


def mutual_reachability(D, min_samples, alpha=1):
    core = np.sort(D, axis=1)[:, min_samples - 1]
    return core, np.maximum(D / alpha, np.maximum.outer(core, core))


def minimax(W):
    """Return the least height at which each pair is connected (Floyd and Warshall)."""
    W = W.copy()
    for k in range(len(W)):
        np.minimum(W, np.maximum.outer(W[k], W[k]), out=W)
    np.fill_diagonal(W, 0)
    return W


def density(height):
    return inf if height == 0 else Fraction(0) if height == inf else 1 / Fraction(height)


@dataclass(eq=False)
class Cluster:
    rows: np.ndarray
    birth: float
    parent: "Cluster | None"
    death: float = inf
    children: list = field(default_factory=list)
    leaves_at: dict = field(default_factory=dict)  # by row

    def family(self):
        return [self, *(member for child in self.children for member in child.family())]

    def peak(self):
        """The height that stands for its end: for duplicates, half the last that is not 0."""
        return self.death or min(filter(None, [self.birth, *self.leaves_at.values()])) / 2

    def stability(self):
        return sum(density(height) - density(self.birth) for height in self.leaves_at.values())


def grow(U, rows, birth, parent, min_size):
    """Remove all of the heaviest edges at once, again and again."""
    cluster = Cluster(rows, birth, parent)
    while True:
        among = U[np.ix_(rows, rows)]
        cluster.death = height = among.max()
        cluster.leaves_at |= dict.fromkeys(rows.tolist(), height)
        first_joined = ((among < height) | np.eye(len(rows), dtype=bool)).argmax(axis=1)
        large = np.flatnonzero(np.bincount(first_joined) >= min_size)
        parts = [rows[first_joined == first] for first in large]
        if len(parts) != 1:
            cluster.children = [grow(U, part, height, cluster, min_size) for part in parts]
            return cluster
        rows = parts[0]


def most_stable(cluster, is_allowed):
    below = [chosen for child in cluster.children for chosen in most_stable(child, is_allowed)]
    wins = cluster.stability() >= sum(chosen.stability() for chosen in below)
    return [cluster] if wins and is_allowed(cluster) else below


def hdbscan(
    U,
    min_cluster_size,
    selection="eom",
    epsilon=0,
    max_cluster_size=None,
    allow_single_cluster=False,
):
    """Return labels, strengths and outlier scores, from the minimax reachabilities U."""
    n = len(U)
    labels, strengths, scores = np.full(n, -1), np.zeros(n), np.ones(n)
    if n < min_cluster_size:
        return labels, strengths, scores
    root = grow(U, np.arange(n), inf, None, min_cluster_size)
    exits = np.empty(n)
    for cluster in root.family():  # descendants come later
        lowest = min(member.peak() for member in cluster.family())
        for row, height in cluster.leaves_at.items():
            exits[row] = height
            scores[row] = 1 if height == inf else 0 if height == 0 else 1 - lowest / height

    def may_be_chosen(cluster):
        return allow_single_cluster or cluster is not root

    if selection == "leaf":
        chosen = [c for c in root.family() if not c.children and may_be_chosen(c)]
    else:
        most = max_cluster_size or n
        chosen = most_stable(root, lambda c: may_be_chosen(c) and len(c.rows) <= most)
    widened = set()
    for cluster in chosen:
        while cluster.birth < epsilon and may_be_chosen(cluster.parent):
            cluster = cluster.parent
        widened.add(cluster)
    for number, cluster in enumerate(sorted(widened, key=lambda c: len(c.rows))):
        for row in cluster.rows:
            if cluster is root and not exits[row] <= min(epsilon or root.death, 1e308):
                continue
            labels[row] = number  # over any smaller cluster inside it
            strengths[row] = 1 if exits[row] <= cluster.death else cluster.peak() / exits[row]
    return by_first_row(labels), strengths, scores
