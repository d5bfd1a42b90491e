"""Linkage with no matrix: real tables, a million points in the plane, and embeddings."""

from functools import partial

import numpy as np

import fastclust as fc
from benchmarks import real
from benchmarks.case import Case, Target, close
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
    metric = metric_for(method)
    peers = {"fastcluster": partial(fastcluster, function, method, metric)}
    return case(method, kind, n, d, peers, metric)


def metric_for(method):
    return "cosine" if method == "average" else "euclidean"


def similar_heights(ours, theirs):
    """The other side breaks ties its own way, so it builds another, equally valid tree."""
    return np.isclose(ours.sum(), theirs.sum(), rtol=0.02)


def real_table(method, name):
    """In few columns fastcluster's faster call is linkage_vector, if it has the method."""
    function = "linkage" if method == "complete" else "linkage_vector"
    return Case(
        f"{method}, 20,000 {name}",
        lambda: (real.sample(TABLES[name](), 20_000),),
        partial(fc.linkage, method=method),
        {"fastcluster": partial(fastcluster, function, method, "euclidean")},
        heights,
        close if method == "single" else similar_heights,
    )


def real_embeddings(method, name, n):
    return Case(
        f"{method}, {n:,} {name}",
        lambda: (real.sample(EMBEDDINGS[name](), n),),
        partial(fc.linkage_vector, method=method, metric=metric_for(method)),
        {"fastcluster": partial(fastcluster, "linkage", method, metric_for(method))},
        heights,
        similar_heights,
    )


def with_duplicates(name):
    rows = real.sample(EMBEDDINGS[name](), 19_000)
    return (real.sample(np.concatenate([rows, rows[:1000]]), 20_000),)


def against_free_ties(method, name):
    options = {"method": method, "metric": metric_for(method)}
    return Case(
        f"{method}, 20,000 {name}, 5% duplicated",
        partial(with_duplicates, name),
        partial(fc.linkage, **options),
        {"our linkage_vector": partial(fc.linkage_vector, **options)},
        heights,
        similar_heights,
    )


TABLES = {
    "places": real.places,
    "pixels": real.pixels,
    "diamonds": real.diamonds,
    "flights": real.flights,
    "weather readings": real.weather,
    "films": real.films,
}
EMBEDDINGS = {
    "token embeddings": real.tokens,
    "title embeddings": real.titles,
    "place-name embeddings": real.embedded_names,
    "image patches": partial(real.patches, 8),
}
PLANAR_KINDS = ("uniform", "blobs", "duplicates")

TARGETS = [
    *(
        Target(
            f"{method}-tables",
            f"{method.title()} linkage of 20,000 real rows of 2 to 7 columns",
            ratio,
            [real_table(method, name) for name in TABLES],
        )
        for method, ratio in (("ward", 20), ("single", 20), ("complete", 60))
    ),
    Target(
        "embeddings-ties",
        "linkage of embeddings with duplicates, against linkage_vector",
        1 / 1.3,
        [
            against_free_ties(method, name)
            for method in ("ward", "average")
            for name in ("token embeddings", "title embeddings", "place-name embeddings")
        ],
    ),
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
        35,
        # With this many features, fastcluster's linkage beats its linkage_vector.
        [
            real_embeddings("ward", "token embeddings", 10_000),
            real_embeddings("average", "title embeddings", 10_000),
            real_embeddings("ward", "image patches", 10_000),
            against_fastcluster("linkage", "average", "blobs", 5_000, 768),
            against_fastcluster("linkage", "ward", "far groups", 10_000, 128),
        ],
    ),
]
