"""Linkage with no matrix: a million points in the plane, and embeddings."""

from functools import partial

import numpy as np

import fastclust as fc
from benchmarks.case import Case, Target
from benchmarks.data import points


def observations(kind, n, d):
    rng = np.random.default_rng(1)
    if kind == "circle":
        angles = rng.uniform(0, 2 * np.pi, n)
        return (np.column_stack([np.cos(angles), np.sin(angles)]),)
    if kind == "far groups":
        means = 1e6 * rng.standard_normal((20, d))
        return (means[rng.integers(20, size=n)] + points("gaussian", n, d),)
    return (points(kind, n, d),)


def heights(result):
    return np.sort(result[:, 2] if result.ndim == 2 else result)


def quitefastmst(X):
    import quitefastmst

    return quitefastmst.mst_euclid(X)[0]


def fastcluster(function, method, metric, X):
    import fastcluster

    return getattr(fastcluster, function)(X, method, metric)


def case(method, kind, n, d, peers, metric="euclidean", **options):
    return Case(
        f"{method} {kind} {n:,}x{d}",
        partial(observations, kind, n, d),
        partial(fc.linkage_vector, method=method, metric=metric),
        peers,
        heights,
        **options,
    )


def against_spanning_tree(method, kind, n, d):
    """For methods other than single, the spanning tree is only a yardstick."""
    options = {} if method == "single" else {"agree": None}
    return case(method, kind, n, d, {"quitefastmst": quitefastmst}, **options)


def against_fastcluster(function, method, kind, n, d):
    metric = "cosine" if method == "average" else "euclidean"
    peers = {"fastcluster": partial(fastcluster, function, method, metric)}
    return case(method, kind, n, d, peers, metric)


PLANAR_KINDS = ("uniform", "blobs", "duplicates")

TARGETS = [
    Target(
        "single-points",
        "Single linkage in low dimension",
        2,
        [
            against_spanning_tree("single", kind, n, d)
            for n, d in ((1_000_000, 2), (300_000, 5))
            for kind in ("uniform", "gaussian", "blobs")
        ],
    ),
    Target(
        "single-embeddings",
        "Single linkage in high dimension",
        10,
        [
            against_spanning_tree("single", kind, 20_000, 128)
            for kind in ("gaussian", "blobs", "far groups")
        ],
    ),
    Target(
        "ward-points",
        "Ward in the plane",
        150,
        [against_fastcluster("linkage_vector", "ward", "blobs", 100_000, 2)],
    ),
    Target(
        "ward-million",
        "Ward on a million points, against a spanning tree of them",
        1 / 2,
        [against_spanning_tree("ward", kind, 1_000_000, 2) for kind in PLANAR_KINDS],
    ),
    Target(
        "complete-million",
        "Complete linkage on a million points, against a spanning tree of them",
        1 / 8,
        [
            against_spanning_tree("complete", kind, 1_000_000, 2)
            for kind in (*PLANAR_KINDS, "circle")
        ],
    ),
    Target(
        "embeddings",
        "Ward, and average with cosine, in high dimension",
        15,
        [
            # With this many features, fastcluster's linkage beats its linkage_vector.
            against_fastcluster("linkage", method, kind, n, d)
            for method in ("ward", "average")
            for n, d in ((10_000, 128), (5_000, 768))
            for kind in ("gaussian", "blobs")
        ]
        + [against_fastcluster("linkage", "ward", "far groups", 10_000, 128)],
    ),
]
