"""Every row's 10 nearest neighbours, the index's construction included."""

from functools import partial

import numpy as np

import fastclust as fc
from benchmarks import real
from benchmarks.case import Case, Target, load

K = 10


# Each side returns the distances. Most peers count the row itself, so they look for one more.
def ours(X):
    return fc.nearest_neighbors(X, K).distances


def quitefastmst(X):
    return load("quitefastmst").knn_euclid(X, K)[0]


def pykdtree(X):
    return load("pykdtree.kdtree").KDTree(X).query(X, K + 1)[0]


def scipy_tree(X):
    return load("scipy.spatial").KDTree(X).query(X, K + 1, workers=-1)[0]


def faiss(X):
    return np.sqrt(load("faiss").knn(X, X, K + 1)[0])


def estimator(package, X):
    model = load(f"{package}.neighbors").NearestNeighbors(n_neighbors=K + 1, algorithm="brute")
    return model.fit(X).kneighbors(X)[0]


def farthest(distances):
    return distances[:, -1].copy()


def in_order(fetch, order):
    X = fetch()
    if order == "shuffled":
        return (real.sample(X, len(X)),)
    return (X[load("scipy.spatial").KDTree(X).indices],)


def few_columns(name, fetch, order):
    """Presorted rows are in the order of a kd-tree's leaves, which spares a peer's cache."""
    peers = {"quitefastmst": quitefastmst, "pykdtree": pykdtree, "SciPy": scipy_tree}
    return Case(f"{name}, {order}", partial(in_order, fetch, order), ours, peers, farthest)


def embeddings(name, fetch):
    """The peers expand the square in float32, which loses half of the digits near 0."""
    peers = {
        "faiss": faiss,
        "scikit-learn": partial(estimator, "sklearn"),
        "intelex": partial(estimator, "sklearnex"),
    }
    return Case(
        name, lambda: (fetch(),), ours, peers, farthest, partial(np.allclose, atol=2e-3)
    )


TARGETS = [
    Target(
        "neighbors",
        "10 nearest neighbours in few columns",
        2,
        [
            few_columns("234,908 places", real.places, "shuffled"),
            few_columns("234,908 places", real.places, "presorted"),
            few_columns("327,346 flights", real.flights, "shuffled"),
            few_columns("327,346 flights", real.flights, "presorted"),
            few_columns("273,280 flower pixels", real.flower_pixels, "shuffled"),
            few_columns("58,788 films", real.films, "shuffled"),
        ],
    ),
    Target(
        "neighbors-wide",
        "10 nearest neighbours of embeddings",
        8,
        [
            embeddings("30,522 token embeddings", real.tokens),
            embeddings("30,000 title embeddings", real.titles),
            embeddings("30,000 place-name embeddings", real.embedded_names),
        ],
    ),
]
