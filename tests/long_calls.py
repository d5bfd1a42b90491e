"""Every long call, as a function of observations and of the keywords that they all share."""

import numpy as np
from scipy import sparse

import fastclust as fc


def _labels(X):
    return np.arange(len(X)) % 7


def _sparse(X):
    """Keep the first column whole, so that no row is empty."""
    return sparse.csr_array(np.where((X.mean() < X) | (np.arange(X.shape[1]) == 0), X, 0))


def _tree(X):
    return fc.linkage(X[:, :2], "ward")


def _clara(X, **k):
    return fc.pam(
        X, 4, method="clara", sample_weight=1 + _labels(X), random_state=0, **k
    ).medoids


def _linkage(method, columns=None, function="linkage"):
    return lambda X, **k: getattr(fc, function)(X[:, :columns], method, **k)


def _stored(method, **options):
    return lambda X, **k: fc.linkage(fc.pdist(X), method, **options, **k)


def _along_a_path(method):
    def link(X, **k):
        graph = sparse.eye_array(X.size, k=1)
        return fc.linkage(X.reshape(-1, 1), method, connectivity=graph, **k)

    return link


def _around_a_hub(X, **k):
    rays = np.arange(len(X))
    graph = sparse.coo_array((rays, (0 * rays, rays)), shape=(len(X), len(X)))
    return fc.linkage(X, "ward", connectivity=graph, **k)


CALLS = {
    "pdist": lambda X, **k: fc.pdist(X, "minkowski", p=1.5, **k),
    "cdist": lambda X, **k: fc.cdist(X, X, "canberra", dtype=np.float32, **k),
    "sparse pdist": lambda X, **k: fc.pdist(_sparse(X), "cityblock", **k),
    "inverted index": lambda X, **k: fc.nearest_neighbors(_sparse(X), 5, **k).distances,
    "gower": lambda X, **k: fc.pdist(X, "gower", **k),
    "axioms": lambda X, **k: fc.check_dissimilarity(fc.pdist(X[: len(X) // 4]), **k).triangle,
    "nearest": lambda X, **k: fc.nearest_neighbors(X[:, :4], 5, **k).indices,
    "nearest, wide": lambda X, **k: fc.nearest_neighbors(X, 5, queries=X[::2], **k).indices,
    "within": lambda X, **k: fc.pairs_within(X, 10, "canberra", **k).second,
    "boruvka": _linkage("single", 3),
    "boruvka, wide": _linkage("single", None, "linkage_vector"),
    "prim": lambda X, **k: fc.linkage(X[:, :4], "single", "canberra", **k),
    "edge filter": lambda X, **k: fc.linkage(X, "single", "canberra", **k),
    "edge filter, stored": _stored("single"),
    "centroid chain": lambda X, **k: fc.linkage(X[:, :2].round(1), "ward", **k),
    "centroid chain, wide": _linkage("ward"),
    "centroid generic": _linkage("median", 3),
    "centroid rounds": _linkage("complete", 3, "linkage_vector"),
    "centroid rounds, wide": _linkage("ward", None, "linkage_vector"),
    "centroid pairs": _linkage("centroid", 3, "linkage_vector"),
    "matrix": lambda X, **k: fc.linkage(X, "average", "cityblock", **k),
    "matrix, wide": lambda X, **k: fc.linkage(np.tile(X, 3), "weighted", **k),
    "matrix, tied": lambda X, **k: fc.linkage(np.tile(X.round(), 3), "complete", **k),
    "matrix rounds": _stored("average"),
    "adjacent ward": _along_a_path("ward"),
    "adjacent average": _along_a_path("average"),
    "pendants": _around_a_hub,
    "candidate chain": lambda X, **k: fc.linkage(X[:, :3].round(1), "average", **k),
    "candidate chain, wide": _linkage("complete"),
    "candidates": lambda X, **k: fc.linkage_vector(
        X.reshape(-1, 4)[: 2 * len(X)], "weighted", **k
    ),
    "candidate passes": lambda X, **k: fc.linkage_vector(
        X.reshape(-1, 4)[: 2 * len(X)], "average", "braycurtis", **k
    ),
    "in place": _stored("ward", preserve_input=False),
    "median": _stored("median"),
    "rule": _linkage(fc.LanceWilliams.flexible(-0.25)),
    "dbscan": lambda X, **k: fc.dbscan(X, np.median(fc.cdist(X[:1], X)) / 2, **k).labels,
    "tree dbscan": lambda X, **k: fc.dbscan(X[:, :4], X.std() / 2, **k).labels,
    "hdbscan": lambda X, **k: fc.hdbscan(X, 5, "canberra", **k).outlier_scores,
    "tree hdbscan": lambda X, **k: fc.hdbscan(X[:, :4], **k).outlier_scores,
    "new rows": lambda X, **k: fc.hdbscan(X[::2, :4]).predict(X[:, -4:], **k),
    "wide hdbscan": lambda X, **k: fc.hdbscan(X, **k).outlier_scores,
    "graph hdbscan": lambda X, **k: fc.hdbscan(fc.nearest_neighbors(X[:, :2], 9), **k).labels,
    "diana": fc.diana,
    "cophenet": lambda X, **k: fc.cophenet(_tree(X), fc.pdist(X), **k)[0],
    "ordering": lambda X, **k: fc.optimal_leaf_ordering(_tree(X[::3]), X[::3], **k),
    "kmeans": lambda X, **k: fc.kmeans(X, 40, random_state=0, **k).centers,
    "kmeans bytes": lambda X, **k: (
        fc.kmeans(np.tile(X, 4), 70, metric="cosine", max_iter=9, random_state=0, **k).centers
    ),
    "kmeans sparse": lambda X, **k: (
        fc.kmeans(sparse.csr_array(X.round()), 40, max_iter=9, random_state=0, **k).centers
    ),
    "kmeans optimal": lambda X, **k: (
        fc.kmeans(X.reshape(-1, 1), 9, init="optimal", **k).centers
    ),
    "pam": lambda X, **k: fc.pam(X, 4, **k).medoids,
    "fasterpam": lambda X, **k: fc.pam(X, 4, method="fasterpam", random_state=0, **k).medoids,
    "clara": lambda X, **k: _clara(X[: len(X) // 2], **k),
    "silhouette": lambda X, **k: fc.silhouette(X, _labels(X), **k),
    "angles": lambda X, **k: fc.silhouette(X, np.arange(len(X)) % 300, "cosine", **k),
    "scatter": lambda X, **k: fc.scatter(X, _labels(X), **k).within,
    "dunn": lambda X, **k: fc.dunn(X, _labels(X), **k),
    "stability": lambda X, **k: (
        fc.stability(X[: len(X) // 2], 3, "pam", n_resamples=3, random_state=0, **k).jaccard
    ),
    "gap": lambda X, **k: fc.choose_k(
        X[: len(X) // 4], [1, 2], "average", criterion="gap", n_resamples=2, random_state=0, **k
    ).scores["gap"],
    "coordinates": lambda X, **k: (
        fc.principal_coordinates(X[: len(X) // 4, :3], 2, "sqeuclidean", **k).coordinates
    ),
    "assign": lambda X, **k: fc.assign(X, X, _labels(X), **k),
    "choose_k": lambda X, **k: fc.choose_k(X, method="ward", **k).labels,
}

# The engine and the index that a call must use. It raises an error if they do not finish.
FORCED = {
    "nearest": (None, "kd-tree"),
    "nearest, wide": (None, "int8 filter"),
    "boruvka": ("boruvka", "kd-tree"),
    "boruvka, wide": ("boruvka", "float32 filter"),
    "prim": ("prim", None),
    "edge filter": ("edge filter", None),
    "edge filter, stored": ("edge filter", None),
    "centroid chain": ("centroid chain", "kd-tree"),
    "centroid chain, wide": ("centroid chain", "int8 filter"),
    "centroid generic": ("centroid generic", "kd-tree"),
    "centroid rounds": ("centroid rounds", "kd-tree"),
    "centroid rounds, wide": ("centroid rounds", "float32 filter"),
    "centroid pairs": ("centroid pairs", "kd-tree"),
    "candidate chain": ("candidate chain", None),
    "candidate chain, wide": ("candidate chain", None),
    "candidates": ("candidates", None),
    "candidate passes": ("candidates", None),
    "matrix": ("matrix", None),
    "matrix rounds": ("matrix rounds", None),
}
