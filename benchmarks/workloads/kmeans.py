"""k-means: iterations from given centres, the whole fit, and prediction."""

from functools import partial

import numpy as np

import fastclust as fc
from benchmarks.case import Case, Target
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


def our_steps(X, start):
    return fc.kmeans(X, len(start), init=start, max_iter=ITERATIONS, tol=0).inertia


def estimator_steps(estimator, X, start):
    return estimator(len(start), init=start, max_iter=ITERATIONS, tol=0).fit(X).inertia_


def sklearn_steps(X, start):
    from sklearn.cluster import KMeans

    return estimator_steps(KMeans, X, start)


def intelex_steps(X, start):
    from sklearnex.cluster import KMeans

    return estimator_steps(KMeans, X, start)


def faiss_steps(X, start):
    import faiss

    model = faiss.Kmeans(
        X.shape[1], len(start), niter=ITERATIONS, max_points_per_centroid=len(X)
    )
    model.train(X, init_centroids=start.astype(np.float32))
    return model.assign(X)[0].sum(dtype=np.float64)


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


def similar_labels(ours, theirs):
    return bool(np.mean(ours != theirs) < 1e-3)


def similar_inertia(ours, theirs):
    """Peers that work in float32 take another path to a like optimum."""
    return bool(np.isclose(ours, theirs, rtol=5e-3))


def case(data, ours, peers, kind, n, d, k, dtype, agree=similar_inertia):
    name = f"{kind} {n}x{d} {dtype}, k={k}"
    return Case(name, partial(data, kind, n, d, k, dtype), ours, peers, agree=agree)


PEERS = {"scikit-learn": sklearn_steps, "intelex": intelex_steps, "faiss": faiss_steps}
steps = partial(case, with_centres, our_steps, PEERS)
fit = partial(case, with_count, our_fit, {"scikit-learn": sklearn_fit})
LABELLERS = {"scikit-learn": sklearn_labels, "SciPy": scipy_labels}
predict = partial(case, with_models, our_labels, LABELLERS, agree=similar_labels)

TARGETS = [
    Target(
        "kmeans-steps",
        "k-means, 30 iterations",
        3,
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
        [
            fit(kind, *shape)
            for shape in [(150, 4, 3, "float64"), *SHAPES]
            for kind in ("blobs", "gaussian")
        ],
    ),
]
