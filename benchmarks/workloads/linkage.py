from functools import partial

import numpy as np

import fastclust as fc

from .. import real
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
        peers = {"fastcluster vector": partial(peer, "linkage_vector", method)}  # the faster
    return Case(
        f"{method}, {n:,}×{d} {kind}" + (", condensed" if condensed else ""),
        data,
        partial(fc.linkage, method=method),
        peers,
        lambda Z: np.sort(Z[:, 2]),
        similar_heights if kind == "integers" else close,
    )


def condensed_real(method, name):
    return Case(
        f"{method}, {N:,} {name}, condensed",
        lambda: (fc.pdist(real.sample(getattr(real, name)(), N)),),
        partial(fc.linkage, method=method),
        {"fastcluster": partial(peer, "linkage", method)},
        lambda Z: np.sort(Z[:, 2]),
        similar_heights,
    )


def one_pass(metric, X):
    return fc.scatter(X, np.arange(len(X)) % 7, metric)


def in_passes(method, metric, name, rows, n):
    return Case(
        f"{method}, {metric}, {n:,} {name}",
        lambda: (real.sample(rows(), n),),
        partial(fc.linkage, method=method, metric=metric),
        {"one pass over all pairs": partial(one_pass, metric)},
        digest=lambda _: 0,
        agree=None,
    )


def complete_flights():
    return real.flight_table().dropna()


def ward_on_grid(X, graph, _shape):
    return fc.linkage(X, "ward", connectivity=graph)[:, 2] ** 2 / 2


def higra_on_grid(X, _graph, shape):
    higra = load("higra")
    graph = higra.get_4_adjacency_graph(shape)
    return higra.binary_partition_tree_ward_linkage(graph, X, altitude_correction="none")[1]


def on_grid(name, image):
    def data():
        pixels = image()
        shape = pixels.shape[:2]
        graph = load("sklearn.feature_extraction.image").grid_to_graph(*shape)
        return pixels.reshape(-1, pixels.shape[2]).astype(float), graph, shape

    # Ties fall differently, but all merges together add the whole sum of squares.
    return Case(name, data, ward_on_grid, {"higra": higra_on_grid}, np.sum)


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
        12,
        [
            case("single", "gaussian", N, 16),
            case("average", "gaussian", N, 16),
            case("weighted", "uniform", N, 2),
            case("ward", "blobs", N, 16),
        ],
    ),
    Target(
        "linkage-ties",
        "linkage, condensed, with ties",
        7,
        [
            case("single", "integers", N, 8),
            condensed_real("single", "flights"),
            condensed_real("average", "diamonds"),
            condensed_real("complete", "places"),
            condensed_real("ward", "pixels"),
            condensed_real("weighted", "weather"),
        ],
    ),
    Target(
        "linkage-heap",
        "Centroid and median linkage, condensed",
        5,
        [
            case("centroid", "gaussian", N, 16),
            condensed_real("centroid", "flights"),
            condensed_real("median", "places"),
            condensed_real("centroid", "weather"),
        ],
    ),
    Target(
        "linkage-rows",
        "linkage of 20,000×16 observations",
        8,
        [
            case("average", "blobs", N, 16, condensed=False),
            case("ward", "gaussian", N, 16, condensed=False),
        ],
    ),
    Target(
        "linkage-passes",
        "Average, weighted and complete linkage under any metric",
        1 / 3,
        [
            in_passes("average", "euclidean", "flights", real.flights, 100_000),
            in_passes("weighted", "euclidean", "places", real.places, 100_000),
            in_passes("complete", "cityblock", "diamonds", real.diamonds, 50_000),
            in_passes("average", "cityblock", "films", real.films, 50_000),
            in_passes("average", "gower", "flights", complete_flights, 50_000),
            in_passes("average", "jaccard", "patches", lambda: real.patches(6) > 128, 50_000),
        ],
    ),
    Target(
        "linkage-passes-wide",
        "The same, in hundreds of columns",
        1 / 6,
        [in_passes("average", "cityblock", "patches", lambda: real.patches(8), 50_000)],
    ),
    Target(
        "linkage-connectivity",
        "Ward with connectivity, on an image's 273,280 pixels",
        3,
        [
            on_grid("china.jpg", real.image),
            on_grid(
                "flower.jpg", lambda: load("sklearn.datasets").load_sample_image("flower.jpg")
            ),
        ],
    ),
    Target("tiny", "pdist and linkage, n = 10 to 100", 1, small((10, 30, 100))),
    Target("small", "pdist and linkage, n = 1,000", 2.5, small((1000,))),
]
