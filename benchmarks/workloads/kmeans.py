"""k-means: iterations from given centres, the whole fit, and prediction."""

from functools import partial

import numpy as np

import fastclust as fc
from benchmarks import real
from benchmarks.case import Case, Target, load
from benchmarks.data import points

ITERATIONS = 30
SHAPES = [
    (1_000_000, 3, 16, "float64"),
    (200_000, 16, 64, "float64"),
    (200_000, 32, 256, "float32"),
    (100_000, 128, 256, "float32"),
    (30_000, 768, 128, "float32"),
]
FEW_CENTRES = [
    (100_001, 2, 3, "float64"),
    (50_001, 10, 4, "float32"),
    (10_000, 300, 3, "float32"),
    (2_001, 2_000, 5, "float64"),
]


def with_count(kind, n, d, k, dtype):
    return points(kind, n, d).astype(dtype), k


def with_centres(kind, n, d, k, dtype):
    X, _ = with_count(kind, n, d, k, dtype)
    return X, X[np.random.default_rng(1).choice(n, k, replace=False)]


def our_steps(X, start, iterations=ITERATIONS):
    return fc.kmeans(X, len(start), init=start, max_iter=iterations, tol=0).inertia


def estimator_steps(package, X, start, iterations=ITERATIONS):
    model = load(f"{package}.cluster").KMeans(
        len(start), init=start, max_iter=iterations, tol=0
    )
    return model.fit(X).inertia_


def faiss_steps(X, start, iterations=ITERATIONS):
    model = load("faiss").Kmeans(
        X.shape[1], len(start), niter=iterations, max_points_per_centroid=len(X)
    )
    model.train(X, init_centroids=start.astype(np.float32))
    return model.assign(X)[0].sum(dtype=np.float64)


def super_steps(X, start, iterations):
    """SuperKMeans takes no starting centres, so it draws its own."""
    model = load("superkmeans").SuperKMeans(
        *start.shape,
        hierarchical=False,
        iters=iterations,
        sampling_fraction=1.0,
        max_points_per_cluster=len(X),
        early_termination=False,
    )
    model.assign_training_points(X, model.train(X))
    return model.iteration_stats[-1].objective


def our_fit(X, k):
    return fc.kmeans(X, k, random_state=0).inertia


def sklearn_fit(X, k):
    from sklearn.cluster import KMeans

    return KMeans(k, random_state=0).fit(X).inertia_


def with_models(kind, n, d, k, dtype):
    from sklearn.cluster import KMeans

    X, start = with_centres(kind, n, d, k, dtype)
    ours = fc.kmeans(X, k, init=start, max_iter=1)
    return X, ours, KMeans(k, init=start, max_iter=1).fit(X)


def our_labels(X, ours, _theirs):
    return ours.predict(X)


def sklearn_labels(X, _ours, theirs):
    return theirs.predict(X)


def scipy_labels(X, ours, _theirs):
    from scipy.cluster.vq import vq

    return vq(X, ours.centers.astype(X.dtype))[0]


def with_server(k):
    X = real.tokens()
    estimator = fc.estimators.KMeans(k, init=X[:: len(X) // k][:k], max_iter=1).fit(X[::2])
    return X[999:1000], fc.KMeansResult.from_centers(estimator.cluster_centers_), estimator, {}


def our_label(row, model, _estimator, _kept):
    return model.predict(row)


def our_estimators_label(row, _model, estimator, _kept):
    return estimator.predict(row)


def faiss_label(row, _model, estimator, kept):
    if not kept:
        kept["index"] = load("faiss").IndexFlatL2(row.shape[1])
        kept["index"].add(estimator.cluster_centers_)
    return kept["index"].search(row, 1)[1][0]


def our_optimum(column, k):
    return fc.kmeans(column[:, None], k, init="optimal").centers[:, 0]


def ckmeans_optimum(column, k):
    return [cluster.mean() for cluster in load("ckmeans").ckmeans(column, k)]


def kmeans1d_optimum(column, k):
    return load("kmeans1d").cluster(column, k).centroids


def similar_labels(ours, theirs):
    return bool(np.mean(ours != theirs) < 1e-3)


def similar_inertia(ours, theirs, rtol=5e-3):
    """Peers that work in float32 take another path to a like optimum."""
    return bool(np.isclose(ours, theirs, rtol=rtol))


def case(data, ours, peers, kind, n, d, k, dtype, agree=similar_inertia):
    name = f"{kind} {n}x{d} {dtype}, k={k}"
    return Case(name, partial(data, kind, n, d, k, dtype), ours, peers, agree=agree)


PEERS = {
    "scikit-learn": partial(estimator_steps, "sklearn"),
    "intelex": partial(estimator_steps, "sklearnex"),
    "faiss": faiss_steps,
}
steps = partial(case, with_centres, our_steps, PEERS)
fit = partial(case, with_count, our_fit, {"scikit-learn": sklearn_fit})
LABELLERS = {"scikit-learn": sklearn_labels, "SciPy": scipy_labels}
predict = partial(case, with_models, our_labels, LABELLERS, agree=similar_labels)

REAL = {
    "tokens 30522x384": real.tokens,
    "titles 30000x384": real.titles,
    "films 58788x4": real.films,
    "patches 90000x192": lambda: real.sample(real.patches(8), 90_000).astype(np.float32),
    "pixels 273280x3": real.pixels,
    "flights 327346x6": real.flights,
    "patches 270088x48": lambda: real.patches(4).astype(np.float32),
    "name triples, sparse": real.name_triples,
}
WIDE = [("titles 30000x384", 200), ("tokens 30522x384", 1024), ("patches 90000x192", 1000)]
NARROW = [
    ("films 58788x4", 32),
    ("pixels 273280x3", 16),
    ("flights 327346x6", 64),
    ("patches 270088x48", 256),
]
SPARSE = [("name triples, sparse", 20), ("name triples, sparse", 100)]
COLUMNS = {
    "latitudes of 234908 places": lambda: real.places()[:, 0].copy(),
    "air times of 327346 flights": lambda: real.flights()[:, 4].copy(),
    "votes of 58788 films": lambda: real.films()[:, 3].copy(),
    "brightness of 273280 pixels": lambda: real.pixels() @ [0.2126, 0.7152, 0.0722],
}


def with_real_centres(name, k, iterations):
    X = REAL[name]()
    start = X[np.random.default_rng(1).choice(X.shape[0], k, replace=False)]
    return X, start if isinstance(start, np.ndarray) else start.toarray(), iterations


def real_steps(name, k, iterations, peers):
    """Ties, and SuperKMeans' own start, lead to other optima than on generated data."""
    data = partial(with_real_centres, name, k, iterations)
    return Case(
        f"{name}, k={k}", data, our_steps, peers, agree=partial(similar_inertia, rtol=0.05)
    )


def real_fit(name, k):
    peers, agree = {"scikit-learn": sklearn_fit}, partial(similar_inertia, rtol=0.02)
    return Case(
        f"{name}, k={k}, seeded", lambda: (REAL[name](), k), our_fit, peers, agree=agree
    )


def optimum(name):
    peers = {"ckmeans": ckmeans_optimum, "kmeans1d": kmeans1d_optimum}
    return Case(f"{name}, k=12", lambda: (COLUMNS[name](), 12), our_optimum, peers)


TARGETS = [
    Target(
        "kmeans-steps",
        "k-means, 30 iterations",
        6,
        [steps("blobs", *shape) for shape in SHAPES]
        + [steps("gaussian", *shape) for shape in SHAPES[:3]],
    ),
    Target(
        "kmeans-steps-structureless",
        "k-means, 30 iterations on structureless data in many columns",
        1.2,
        [steps("gaussian", *shape) for shape in SHAPES[3:]],
    ),
    Target(
        "kmeans-steps-few",
        "k-means, 30 iterations with few centres",
        1,
        [steps("gaussian", *shape) for shape in FEW_CENTRES],
    ),
    Target(
        "kmeans-predict",
        "k-means, predict",
        1,
        [predict("gaussian", *shape) for shape in FEW_CENTRES + SHAPES[1:4:2]],
    ),
    Target(
        "kmeans-fit",
        "k-means, the whole fit",
        6,
        [fit("blobs", *shape) for shape in [(150, 4, 3, "float64"), *SHAPES[1::2]]]
        + [fit("gaussian", *shape) for shape in SHAPES[::2]],
    ),
    Target(
        "kmeans-steps-real",
        "k-means, 30 iterations on real tables and images",
        6,
        [real_steps(*shape, ITERATIONS, PEERS) for shape in NARROW],
    ),
    Target(
        "kmeans-steps-embeddings",
        "k-means, 10 iterations in hundreds of columns",
        3.5,
        [real_steps(*shape, 10, PEERS | {"SuperKMeans": super_steps}) for shape in WIDE],
    ),
    Target(
        "kmeans-fit-embeddings",
        "k-means, the whole fit in hundreds of columns",
        8,
        [real_fit(*shape) for shape in WIDE],
    ),
    Target(
        "kmeans-one-row",
        "k-means, one row against 4,096 centres",
        1,
        [
            Case(name, partial(with_server, 4096), ours, {"faiss": faiss_label})
            for name, ours in [("from_centers", our_label), ("estimator", our_estimators_label)]
        ],
    ),
    Target("kmeans-optimal", "Optimal k-means of one column", 2, [*map(optimum, COLUMNS)]),
    Target(
        "kmeans-sparse",
        "k-means on TF-IDF: 10 iterations, and the whole fit",
        3,
        [real_steps(*shape, 10, {"scikit-learn": PEERS["scikit-learn"]}) for shape in SPARSE]
        + [real_fit(*shape) for shape in SPARSE],
    ),
]
