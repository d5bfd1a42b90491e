"""The jobs on the benchmarks page and in its chart: real data, beside every serious peer."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

import fastclust as fc
from benchmarks import real
from benchmarks.case import Case, load
from benchmarks.workloads import all_targets, distance, kmeans


class Job(NamedTuple):
    work: str
    data: str
    case: Case


def _of_target(key: str, name: str) -> Case:
    (case,) = (case for case in all_targets()[key].cases if name in case.name)
    return case


def _estimator_fit(package, X, k):
    return load(f"{package}.cluster").KMeans(k, random_state=0).fit(X).inertia_


def _faiss_fit(X, k):
    model = load("faiss").Kmeans(X.shape[1], k, max_points_per_centroid=len(X))
    model.train(X)
    return model.assign(X)[0].sum(dtype=np.float64)


def _super_fit(X, k):
    model = load("superkmeans").SuperKMeans(
        k, X.shape[1], hierarchical=False, sampling_fraction=1.0, max_points_per_cluster=len(X)
    )
    centres = model.train(X)
    labels = model.assign_training_points(X, centres)
    return centres, labels


def _whole_fit(fetch, k: int) -> Case:
    """Each side seeds and stops in its own way, on all rows, and must reach a like inertia."""

    def inertia(result):
        if isinstance(result, tuple):
            centres, labels = result
            result = np.square(fetch() - centres[labels]).sum(dtype=np.float64)
        return float(result)

    peers = {
        "intelex": partial(_estimator_fit, "sklearnex"),
        "faiss": _faiss_fit,
        "scikit-learn": partial(_estimator_fit, "sklearn"),
    }
    if fetch is real.titles:  # SuperKMeans is for embeddings
        peers["SuperKMeans"] = _super_fit
    return Case(
        f"k-means, {fetch.__name__}, k={k}",
        lambda: (fetch(), k),
        kmeans.our_fit,
        peers,
        inertia,
        lambda ours, theirs: ours <= 1.05 * theirs,
    )


def _distances(n: int) -> Case:
    return Case(
        f"cosine pdist, {n:,} title embeddings",
        lambda: (real.titles()[:n].astype(float),),
        partial(fc.pdist, metric="cosine"),
        {
            "scikit-learn": partial(distance.matrix_product, "cosine"),
            "SciPy": partial(distance.scipy_distance, "pdist", "cosine"),
        },
        lambda result: result[0, 1:] if result.ndim == 2 else result[: n - 1],
    )


def _silhouette(n: int) -> Case:
    def data():
        X = real.sample(real.weather(), n)
        return X, fc.cdist(X, X[:8]).argmin(axis=1)

    peers = {"scikit-learn": lambda *data: load("sklearn.metrics").silhouette_samples(*data)}
    agree = partial(np.allclose, atol=1e-7)
    return Case(f"silhouette, {n:,} weather readings", data, fc.silhouette, peers, agree=agree)


JOBS = [
    Job("Ward linkage", "20,000×7 diamonds", _of_target("ward-tables", "diamonds")),
    Job("Single linkage", "20,000×2 places", _of_target("single-tables", "places")),
    Job("Complete linkage", "20,000×6 weather", _of_target("complete-tables", "weather")),
    Job("Average linkage, cosine", "10,000×384 titles", _of_target("embeddings", "title")),
    Job(
        "Average linkage of distances",
        "20,000 diamonds",
        _of_target("linkage-ties", "diamonds"),
    ),
    Job(
        "Ward with connectivity",
        "273,280×3 pixels",
        _of_target("linkage-connectivity", "flower"),
    ),
    Job("k-means, k = 16", "273,280×3 pixels", _whole_fit(real.flower_pixels, 16)),
    Job("k-means, k = 256", "30,000×384 titles", _whole_fit(real.titles, 256)),
    Job("PAM, k = 10", "10,000×6 flights", _of_target("pam", "flights")),
    Job("HDBSCAN", "234,908×2 places", _of_target("hdbscan", "places")),
    Job("DBSCAN", "327,346×6 flights", _of_target("dbscan", "flights 327346x6, eps=0.1")),
    Job(
        "10 nearest neighbours", "234,908×2 places", _of_target("neighbors", "places, shuffled")
    ),
    Job("10 nearest neighbours", "30,000×384 titles", _of_target("neighbors-wide", "title")),
    Job("All cosine distances", "8,000×384 titles", _distances(8000)),
    Job("Silhouette", "20,000×6 weather", _silhouette(20_000)),
]


def all_cases() -> dict[str, Sequence[Case]]:
    targets = {key: target.cases for key, target in all_targets().items()}
    return {"jobs": [job.case for job in JOBS], **targets}
