"""Time every function that has a peer on shapes and layouts outside the targets.

    python -m benchmarks.sweep [GROUP ...] [--match PATTERN] [--threads N] [--worst N]

This is a search for gaps: it prints the worst ratios of a peer's time to ours. Both sides take
turns in one process, so it leaves out the peers that bundle an OpenMP runtime of their own.
"""

import argparse
import math
import re
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, product
from typing import Any

import fastcluster
import gower
import kmedoids
import numpy as np
import pandas as pd
import polars as pl
import threadpoolctl
from scipy.cluster import hierarchy
from scipy.spatial import KDTree, distance
from sklearn import cluster, decomposition, metrics, neighbors, preprocessing

import fastclust as fc
from benchmarks import real
from benchmarks.data import points
from fastclust import estimators

Pair = tuple[str, Callable[[], Any], Callable[[], Any]]

LAYOUTS = {
    "Fortran": np.asfortranarray,
    "float32": np.float32,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "list": np.ndarray.tolist,
}
METRICS = (
    *("euclidean", "cityblock", "chebyshev", "canberra", "minkowski", "cosine", "correlation"),
    *("seuclidean", "mahalanobis", "jensenshannon", "hamming", "jaccard"),
)


def twins(label: str, peer: Any, name: str, *args: Any, **keywords: Any) -> Pair:
    ours, theirs = (partial(getattr(side, name), *args, **keywords) for side in (fc, peer))
    return f"{name} {label}", ours, theirs


def distances() -> Iterator[Pair]:
    for n, d in (10, 1), (10, 2000), (33, 300), (101, 2), (101, 2000), (777, 1), (1501, 17):
        X, shape = points("uniform", n, d), f"{n}×{d}"
        for metric in METRICS:
            if metric != "mahalanobis" or n > 2 * d:
                rows = X < 0.3 if metric == "jaccard" else X
                yield twins(f"{metric} {shape}", distance, "pdist", rows, metric)
        yield twins(f"weighted {shape}", distance, "pdist", X, w=X[0])
        for layout, convert in LAYOUTS.items():
            yield twins(f"{layout} {shape}", distance, "pdist", convert(X))
    for m, n, d in (
        *((1, 1, 3), (10, 10, 10), (1, 100_000, 3), (100_000, 1, 3), (100_000, 3, 3)),
        *((3, 100_000, 16), (1, 20_000, 128), (20_000, 5, 128), (1, 300, 2000), (1, 1000, 8)),
    ):
        A, B = points("uniform", m, d), points("uniform", n, d, 1)
        for metric in "euclidean", "cityblock", "cosine", "correlation":
            yield twins(f"{metric} {m} by {n}×{d}", distance, "cdist", A, B, metric)
    for n in 10, 100, 1000, 3001:
        y = fc.pdist(points("uniform", n, 2))
        square = fc.squareform(y)
        yield twins(f"to square {n}", distance, "squareform", y)
        yield twins(f"to vector {n}", distance, "squareform", square)
        yield twins(f"unchecked {n}", distance, "squareform", square, checks=False)


def tables() -> Iterator[Pair]:
    scalers = {
        "std": preprocessing.scale,
        "range": preprocessing.minmax_scale,
        "max": preprocessing.maxabs_scale,
    }
    for n, d in (10, 2), (11, 2000), (1001, 1), (100_001, 3), (5000, 300):
        X, shape = points("gaussian", n, d), f"{n}×{d}"
        for (by, peer), layout in product(scalers.items(), ("Fortran", "float32", "pandas")):
            rows = LAYOUTS[layout](X)
            yield (
                f"scale {by} {layout} {shape}",
                partial(fc.scale, rows, by),
                partial(peer, rows),
            )
    for n, d in (10, 3), (10, 300), (301, 12):
        frame = pd.DataFrame(points("integers", n, d))
        frame[0] = frame[0].astype(str).astype(object)
        ours = partial(fc.pdist, frame, "gower")
        yield (
            f"gower {n}×{d}",
            ours,
            partial(gower.gower_matrix, frame, cat_features=np.arange(d) == 0),
        )


def linkages() -> Iterator[Pair]:
    shapes = (10, 2), (30, 8), (100, 1), (128, 3), (301, 2000), (701, 5), (1500, 30), (3001, 2)
    for (n, d), kind in product(shapes, ("blobs", "duplicates", "integers", "gaps")):
        X, shape = points(kind, n, d, centres=5), f"{kind} {n}×{d}"
        y = fc.pdist(X)
        for method in "single", "complete", "average", "ward", "centroid", "median":
            yield twins(f"{method} condensed {shape}", fastcluster, "linkage", y, method)
            yield twins(f"{method} {shape}", fastcluster, "linkage", X, method)
            if method not in ("complete", "average"):
                yield twins(f"{method} {shape}", fastcluster, "linkage_vector", X, method)
        if kind == "blobs":
            for layout, convert in LAYOUTS.items():
                yield twins(f"{layout} {shape}", fastcluster, "linkage", convert(X), "average")
            yield twins(shape, hierarchy, "fclusterdata", X, 3, "maxclust")
            fits = (side.AgglomerativeClustering(3).fit for side in (estimators, cluster))
            yield f"AgglomerativeClustering {shape}", *(partial(fit, X) for fit in fits)


def trees() -> Iterator[Pair]:
    for n, method in product((10, 150, 901), ("single", "average")):
        y = fc.pdist(points("blobs", n, 4, centres=5))
        Z, label = fc.linkage(y, method), f"{method} {n}"
        for name in "leaves_list", "cophenet", "inconsistent", "is_valid_linkage", "to_tree":
            yield twins(label, hierarchy, name, Z)
        yield twins(f"correlation {label}", hierarchy, "cophenet", Z, y)
        for criterion, t in ("maxclust", 3), ("distance", 2.0), ("inconsistent", 1.0):
            yield twins(f"{criterion} {label}", hierarchy, "fcluster", Z, t, criterion)
        yield twins(label, hierarchy, "dendrogram", Z, no_plot=True)
        yield twins(label, hierarchy, "cut_tree", Z, 3)
        if n < 200:
            yield twins(label, hierarchy, "optimal_leaf_ordering", Z, y)


def partitions() -> Iterator[Pair]:
    for n, d in (10, 2), (150, 4), (1001, 1), (1501, 30), (701, 2000):
        X, shape = points("blobs", n, d, centres=5), f"{n}×{d}"
        y = fc.pdist(X)
        square, labels = fc.squareform(y), fc.cut(fc.average(y), 3)
        theirs = partial(kmedoids.fastpam1, square, 4, init="build")
        yield f"pam {shape}", partial(fc.pam, y, 4), theirs
        ours = partial(fc.pam, y, 4, method="fasterpam", random_state=0)
        yield f"fasterpam {shape}", ours, partial(kmedoids.fasterpam, square, 4, random_state=0)
        for name, peer in (
            ("silhouette", metrics.silhouette_samples),
            ("calinski_harabasz", metrics.calinski_harabasz_score),
            ("davies_bouldin", metrics.davies_bouldin_score),
        ):
            yield f"{name} {shape}", *(partial(f, X, labels) for f in (getattr(fc, name), peer))
    for n, d, k in (
        *((10, 2, 2), (1001, 1, 7), (5003, 7, 2), (2001, 2000, 5), (3000, 50, 500)),
        *((100_001, 2, 3), (20_000, 300, 3)),
    ):
        X, shape = points("gaussian", n, d), f"{n}×{d}, k = {k}"
        theirs = cluster.KMeans(k, random_state=0, max_iter=15)
        fit = partial(fc.kmeans, n_clusters=k, random_state=0, max_iter=15)
        for layout, rows in ("Fortran float32", np.asfortranarray(X, "f4")), ("float64", X):
            yield f"kmeans {layout} {shape}", partial(fit, rows), partial(theirs.fit, rows)
        yield f"predict {shape}", partial(fit(X).predict, X), partial(theirs.fit(X).predict, X)


def real_rows(*sizes: int) -> Iterator[tuple[np.ndarray, str]]:
    for fetch, n in product((real.flower_pixels, real.films, real.weather, real.titles), sizes):
        if n <= 3000 or fetch is not real.titles:
            yield real.sample(fetch(), n).astype(float), f"{n} {fetch.__name__}"


def real_linkages() -> Iterator[Pair]:
    for X, name in real_rows(60, 250, 1100, 2100):
        for method in "single", "ward", "centroid":
            if X.shape[1] < 10 or len(X) < 1000:
                yield twins(f"{method} {name}", fastcluster, "linkage_vector", X, method)
        for method in "single", "complete", "average", "ward", "median":
            if X.shape[1] < 10 or len(X) < 2000:
                yield twins(f"{method} {name}", fastcluster, "linkage", X, method)


def peer_search(X: Any, k: int, queries: Any, metric: str = "euclidean") -> Any:
    if X.shape[1] < 10 and metric != "cosine":
        return KDTree(X).query(queries, k, p=1 if metric == "cityblock" else 2)
    model = neighbors.NearestNeighbors(n_neighbors=k, metric=metric, algorithm="brute")
    return model.fit(X).kneighbors(queries)


def peer_pairs(X: np.ndarray, radius: float) -> Any:
    if X.shape[1] < 10:
        return KDTree(X).query_pairs(radius, output_type="ndarray")
    return neighbors.radius_neighbors_graph(X, radius)


def searches() -> Iterator[Pair]:
    for X, name in real_rows(120, 1500, 20_000):
        for k, metric in (
            (1, "euclidean"),
            (10, "euclidean"),
            (100, "euclidean"),
            (10, "cityblock"),
        ):
            ours = partial(fc.nearest_neighbors, X, k, metric)
            theirs = partial(peer_search, X, k + 1, X, metric)
            yield f"nearest_neighbors {metric}, k = {k}, {name}", ours, theirs
        for m in 1, 40, 100:
            ours = partial(fc.nearest_neighbors, X, 10, queries=X[:m])
            yield f"nearest_neighbors of {m}, {name}", ours, partial(peer_search, X, 10, X[:m])
        radius = np.median(fc.nearest_neighbors(X, 10).distances[:, -1]) + 1e-3
        yield (
            f"pairs_within {name}",
            *(partial(f, X, radius) for f in (fc.pairs_within, peer_pairs)),
        )


def densities() -> Iterator[Pair]:
    for X, name in real_rows(120, 1500):
        radius = np.median(fc.nearest_neighbors(X, 5).distances[:, -1])
        for metric, eps in (
            ("euclidean", radius),
            ("euclidean", 3 * radius),
            ("cityblock", radius),
        ):
            fits = (side.DBSCAN(eps, metric=metric).fit for side in (estimators, cluster))
            yield f"DBSCAN {metric}, eps = {eps:.2g}, {name}", *(partial(f, X) for f in fits)
        for size in (5, 100) if X.shape[1] * len(X) < 100_000 else ():
            fits = (side.HDBSCAN(size).fit for side in (estimators, cluster))
            yield f"HDBSCAN of size {size}, {name}", *(partial(fit, X) for fit in fits)


def analyses() -> Iterator[Pair]:
    for X, name in real_rows(120, 3000):
        labels, others = (fc.kmeans(X, k, random_state=0).labels for k in (5, 40))
        fits = (side.KMeans(8, random_state=0).fit for side in (estimators, cluster))
        yield f"KMeans {name}", *(partial(fit, X) for fit in fits)
        for ours, theirs, data in (
            (fc.compare, metrics.adjusted_rand_score, (labels, others)),
            (fc.silhouette, metrics.silhouette_samples, (X, labels)),
            (fc.principal_coordinates, decomposition.PCA(2).fit_transform, (X,)),
        ):
            yield f"{ours.__name__} {name}", partial(ours, *data), partial(theirs, *data)
        theirs = partial(peer_search, X, 1, X[::3])
        yield f"assign {name}", partial(fc.assign, X[::3], X, labels, "single"), theirs


def sparse_rows() -> Iterator[Pair]:
    for fetch, n in product((real.title_triples, real.tweet_words), (100, 2000)):
        X, name = fetch()[:n], f"{n} {fetch.__name__}"
        for metric in "cosine", "euclidean", "cityblock":
            theirs = partial(metrics.pairwise_distances, X, metric=metric)
            yield f"pdist {metric} {name}", partial(fc.pdist, X, metric), theirs
            ours = partial(fc.nearest_neighbors, X, 10, metric)
            yield (
                f"nearest_neighbors {metric} {name}",
                ours,
                partial(peer_search, X, 11, X, metric),
            )
        for estimator, options in (
            ("KMeans", {"random_state": 0}),
            ("DBSCAN", {"metric": "cosine"}),
        ):
            fits = (getattr(side, estimator)(**options).fit for side in (estimators, cluster))
            yield f"{estimator} {name}", *(partial(fit, X) for fit in fits)


GROUPS = {
    group.__name__: group
    for group in (
        *(distances, tables, linkages, trees, partitions),
        *(real_linkages, searches, densities, analyses, sparse_rows),
    )
}


def seconds_a_call(function: Callable[[], Any], loops: int) -> float:
    start = time.perf_counter()
    for _ in range(loops):
        function()
    return (time.perf_counter() - start) / loops


def best_times(*sides: Callable[[], Any]) -> list[float]:
    best = [seconds_a_call(side, 1) for side in sides]
    for _ in range(6 if sum(best) < 0.005 else 1):
        best = [
            min(so_far, seconds_a_call(side, math.ceil(0.001 / so_far)))
            for side, so_far in zip(sides, best, strict=True)
        ]
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--match", default="", help="a regular expression for names")
    parser.add_argument("--threads", type=int, help="for both sides; by default, every core")
    parser.add_argument("--worst", type=int, default=20, help="how many cases to print")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = []
    with threadpoolctl.threadpool_limits(options.threads):
        for name, ours, theirs in chain.from_iterable(
            GROUPS[group]() for group in options.groups or GROUPS
        ):
            if re.search(options.match, name):
                mine, peers = best_times(ours, theirs)
                rows.append((peers / mine, mine, name))
    for ratio, mine, name in sorted(rows)[: options.worst]:
        print(f"{ratio:7.2f}× {mine * 1e6:10,.1f} µs  {name}")
    ratios = np.array([row[0] for row in rows])
    mean = np.exp(np.log(ratios).mean())
    print(f"{len(rows)} cases, geometric mean {mean:.1f}×, {(ratios < 1).sum()} under 1×")


if __name__ == "__main__":
    main()
