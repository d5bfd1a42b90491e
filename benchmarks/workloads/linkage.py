from functools import partial

import numpy as np

import fastclust as fc

from ..case import Case, Target, close, load
from ..data import points
from .distance import against_scipy


def peer(function, method, y):
    return getattr(load("fastcluster"), function)(y, method)


def similar_heights(ours, theirs):
    """fastcluster breaks ties its own way, so it builds another, equally valid tree."""
    return np.isclose(ours.sum(), theirs.sum(), rtol=0.02)


def case(method, kind, n, d, condensed=True):
    def data():
        X = points(kind, n, d)
        return (fc.pdist(X) if condensed else X,)

    peers = {"fastcluster": partial(peer, "linkage", method)}
    if not condensed and method == "ward" and n == N:
        peers["fastcluster vector"] = partial(peer, "linkage_vector", method)
    return Case(
        f"{method}, {n:,}×{d} {kind}" + (", condensed" if condensed else ""),
        data,
        partial(fc.linkage, method=method),
        peers,
        lambda Z: np.sort(Z[:, 2]),
        similar_heights if kind == "integers" else close,
    )


def small(sizes):
    methods = ("single", "average", "ward", "centroid")
    cases = [against_scipy(m, "gaussian", n, 8) for n in sizes for m in ("euclidean", "cosine")]
    return cases + [
        case(m, "blobs", n, 8, c) for n in sizes for m in methods for c in (True, False)
    ]


N = 20_000
TARGETS = [
    Target(
        "linkage",
        "linkage, condensed, n = 20,000",
        8,
        [
            case("single", "gaussian", N, 16),
            case("complete", "blobs", N, 16),
            case("average", "gaussian", N, 16),
            case("weighted", "uniform", N, 2),
            case("ward", "blobs", N, 16),
        ],
    ),
    Target(
        "linkage-ties",
        "linkage, condensed, with ties",
        5,
        [
            case("single", "integers", N, 8),
            case("average", "integers", N, 8),
            case("ward", "duplicates", N, 8),
        ],
    ),
    Target(
        "linkage-heap",
        "Centroid and median linkage, condensed",
        3,
        [case("centroid", "gaussian", N, 16), case("median", "uniform", N, 2)],
    ),
    Target(
        "linkage-rows",
        "linkage of 20,000×16 observations",
        8,
        [
            case("complete", "uniform", N, 16, condensed=False),
            case("average", "blobs", N, 16, condensed=False),
            case("ward", "gaussian", N, 16, condensed=False),
        ],
    ),
    Target("tiny", "pdist and linkage, n = 10 to 100", 1, small((10, 30, 100))),
    Target("small", "pdist and linkage, n = 1,000", 2.5, small((1000,))),
]
