"""DBSCAN and HDBSCAN, each as a whole fit, on real data."""

from functools import partial

import numpy as np

from benchmarks import real
from benchmarks.case import Case, Target, load

MIN_SAMPLES = 10
DATA = {
    "places 234908x2": real.places,
    "flights 327346x6": real.flights,
    "pixels 273280x3": real.pixels,
    "diamonds 53940x7": real.diamonds,
    "films 58788x4": real.films,
}
EPS = dict(zip(DATA, [(0.1, 1), (0.1, 0.2), (1.5,), (0.2,), (0.1,)], strict=True))


def shuffled(fetch):
    X = fetch()
    return (real.sample(X, len(X)),)


def embeddings(fetch):
    return (real.sample(fetch(), 10_000).astype(float),)


def our_hdbscan(X):
    return load("fastclust").hdbscan(X, MIN_SAMPLES).labels


def hdbscan_rs(X):
    return load("hdbscan_rs").HDBSCAN(MIN_SAMPLES, MIN_SAMPLES).fit_predict(X)


def fast_hdbscan(X):
    """It leaves the row itself out of min_samples, as quitefastmst does."""
    model = load("fast_hdbscan").HDBSCAN(
        min_cluster_size=MIN_SAMPLES, min_samples=MIN_SAMPLES - 1
    )
    return model.fit_predict(X)


def similar_noise(ours, theirs):
    """The peers break ties by the order of the rows, so their clusters differ a little."""
    return np.mean((ours < 0) == (theirs < 0)) > 0.9


def our_heights(X):
    return load("fastclust").hdbscan(X, MIN_SAMPLES).linkage[:, 2]


def quitefastmst(X):
    return load("quitefastmst").mst_euclid(X, M=MIN_SAMPLES - 1)[0]


def our_dbscan(eps, X):
    return load("fastclust").dbscan(X, eps, min_samples=MIN_SAMPLES).labels


def scikit_learn(eps, X):
    model = load("sklearn.cluster").DBSCAN(eps, min_samples=MIN_SAMPLES, n_jobs=-1)
    return model.fit_predict(X)


def dbscan_package(eps, X):
    return load("dbscan").DBSCAN(X, eps, MIN_SAMPLES)[0]


def dbscan_case(name, eps):
    """The `dbscan` package numbers its clusters otherwise, so only the noise is compared.

    On tied data, a few of its noise rows are not scikit-learn's or ours.
    """
    peers = {"dbscan": dbscan_package, "scikit-learn": scikit_learn}
    return Case(
        f"{name}, eps={eps}",
        partial(shuffled, DATA[name]),
        partial(our_dbscan, eps),
        {peer: partial(function, eps) for peer, function in peers.items()},
        agree=lambda ours, theirs: np.mean((ours < 0) == (theirs < 0)) > 0.99,
    )


def cases(ours, peers, **options):
    return [
        Case(name, partial(shuffled, fetch), ours, peers, **options)
        for name, fetch in DATA.items()
    ]


PEERS = {"hdbscan-rs": hdbscan_rs, "fast_hdbscan": fast_hdbscan}
WIDE = [
    Case(
        f"{fetch.__name__} 10000x384",
        partial(embeddings, fetch),
        our_hdbscan,
        {"hdbscan-rs": hdbscan_rs},
        agree=similar_noise,
    )
    for fetch in (real.tokens, real.titles)
]
TARGETS = [
    Target("hdbscan", "HDBSCAN", 6, cases(our_hdbscan, PEERS, agree=similar_noise)),
    Target(
        "hdbscan-tree",
        "HDBSCAN, against a spanning tree alone",
        1,
        cases(our_heights, {"quitefastmst": quitefastmst}, digest=np.sort),
    ),
    Target("hdbscan-wide", "HDBSCAN of embeddings", 30, WIDE),
    Target(
        "dbscan", "DBSCAN", 2, [dbscan_case(name, eps) for name in DATA for eps in EPS[name]]
    ),
]
