"""Scores of a partition from their definitions: on a square matrix, or in exact fractions."""

import math
from fractions import Fraction
from itertools import combinations

import numpy as np


def clusters(labels):
    return [np.flatnonzero(labels == label) for label in sorted(set(labels) - {-1})]


def silhouette(D, labels):
    widths, groups = np.full(len(D), np.nan), clusters(labels)
    for own in groups:
        for i in own:
            a = math.fsum(D[i, own]) / max(len(own) - 1, 1)
            b = min(math.fsum(D[i, other]) / len(other) for other in groups if other is not own)
            widths[i] = 0 if len(own) == 1 or a == b else (b - a) / max(a, b)
    return widths


def scatter(D, labels):
    groups = clusters(labels)
    within = [math.fsum(D[i, j] for i, j in combinations(group, 2)) for group in groups]
    return within, math.fsum(D[np.ix_(a, b)].sum() for a, b in combinations(groups, 2))


def dunn(D, labels):
    groups = clusters(labels)
    separation = min(D[np.ix_(a, b)].min() for a, b in combinations(groups, 2))
    with np.errstate(all="ignore"):
        return separation / max(D[np.ix_(group, group)].max() for group in groups)


def _exact_groups(X, labels):
    exact = np.vectorize(Fraction, otypes=[object])(X)
    return [exact[rows] for rows in clusters(labels)]


def _mean(rows):
    return rows.sum(axis=0) / len(rows)


def sum_of_squares(X, labels):
    groups = _exact_groups(X, labels)
    grand = _mean(np.concatenate(groups))
    within = [((group - _mean(group)) ** 2).sum() for group in groups]
    return within, sum(len(group) * ((_mean(group) - grand) ** 2).sum() for group in groups)


def calinski_harabasz(X, labels):
    within, between = sum_of_squares(X, labels)
    n, k = int((labels != -1).sum()), len(within)
    return float(between / (k - 1) / (sum(within) / (n - k)))


def davies_bouldin(X, labels):
    groups = _exact_groups(X, labels)
    radii = [np.mean([math.hypot(*gap) for gap in group - _mean(group)]) for group in groups]
    likeness = np.zeros((len(groups), len(groups)))
    for a, b in combinations(range(len(groups)), 2):
        gap = math.hypot(*(_mean(groups[a]) - _mean(groups[b])))
        likeness[a, b] = likeness[b, a] = (radii[a] + radii[b]) / gap
    return likeness.max(axis=1).mean()
