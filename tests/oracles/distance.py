"""Distances from their definitions, one pair at a time."""

import math
from itertools import combinations

import numpy as np


def condensed(function, rows):
    return np.array([function(u, v) for u, v in combinations(rows, 2)], dtype=float)


def _ratio(a, b):
    return a / b if b else math.nan


def _cosine(u, v, w):
    return 1 - _ratio(
        math.fsum(w * u * v), math.sqrt(math.fsum(w * u * u) * math.fsum(w * v * v))
    )


def _boolean(metric, u, v, w):
    u, v = u != 0, v != 0
    a, b, c, d = (math.fsum(w[cell]) for cell in (u & v, u & ~v, ~u & v, ~u & ~v))
    return {
        "jaccard": _ratio(b + c, a + b + c) if b + c else 0,
        "dice": _ratio(b + c, 2 * a + b + c),
        "rogerstanimoto": _ratio(2 * (b + c), a + d + 2 * (b + c)),
        "russellrao": _ratio(b + c + d, a + b + c + d),
        "sokalsneath": _ratio(2 * (b + c), a + 2 * (b + c)),
        "yule": _ratio(2 * b * c, a * d + b * c) if b * c else 0,
    }[metric]


def distance(metric, u, v, w=None, p=2):
    """Columns with NaN are dropped, and sums scaled up to the full weight."""
    w = np.ones(len(u)) if w is None else np.asarray(w, dtype=float)
    kept = ~(np.isnan(u) | np.isnan(v))
    if not w[kept].sum():
        return math.nan
    stretch = w.sum() / w[kept].sum()
    u, v, w = u[kept], v[kept], w[kept]
    gap = np.abs(u - v)
    match metric:
        case "euclidean" | "cityblock" | "minkowski":
            p = {"euclidean": 2, "cityblock": 1}.get(metric, p)
            return (stretch * math.fsum(w * gap**p)) ** (1 / p)
        case "sqeuclidean":
            return stretch * math.fsum(w * gap**2)
        case "chebyshev":
            return gap[w > 0].max()
        case "canberra":
            differ = gap > 0
            return stretch * math.fsum((w * gap)[differ] / (np.abs(u) + np.abs(v))[differ])
        case "braycurtis":
            return _ratio(math.fsum(w * gap), math.fsum(w * np.abs(u + v)))
        case "hamming":
            return math.fsum(w[u != v]) / w.sum()
        case "mismatches":
            return stretch * math.fsum(w[u != v])
        case "cosine":
            return _cosine(u, v, w)
        case "correlation":
            return _cosine(u - np.average(u, weights=w), v - np.average(v, weights=w), w)
    return _boolean(metric, u, v, w)


def gower(columns, kinds, weights):
    """Each column is a list with None for missing. Ordinal columns hold scores from 0 to 1."""

    def pair(i, j):
        total = used = 0.0
        for values, kind, weight in zip(columns, kinds, weights, strict=True):
            a, b = values[i], values[j]
            if a is None or b is None or (kind == "asymmetric" and not a and not b):
                continue
            if kind == "numeric":
                present = [value for value in values if value is not None]
                term = abs(a - b) / (max(present) - min(present)) if a != b else 0
            else:
                term = abs(a - b) if kind == "ordinal" else a != b
            total, used = total + weight * term, used + weight
        return _ratio(total, used)

    return condensed(pair, range(len(columns[0])))


def haversine(u, v):
    north, east = math.sin((u[0] - v[0]) / 2), math.sin((u[1] - v[1]) / 2)
    return 2 * math.asin(math.sqrt(north**2 + math.cos(u[0]) * math.cos(v[0]) * east**2))


def hellinger(u, v):
    return math.dist(np.sqrt(u / math.fsum(u)), np.sqrt(v / math.fsum(v)))
