"""What estimators and the SciPy patch add to the plain functions' time."""

from functools import partial
from importlib import import_module

import fastclust as fc
from benchmarks.case import Case, Target
from benchmarks.data import points


def rows():
    import_module("fastclust.estimators")  # and SciPy with it, before the clock starts
    return (points("blobs", 5000, 16),)


def estimated(name, X, **parameters):
    from fastclust import estimators

    return getattr(estimators, name)(10, **parameters).fit(X).labels_


def patched_pdist(X):
    from scipy.spatial import distance

    with fc.patch_scipy():
        return distance.pdist(X)


def patched_linkage(X):
    from scipy.cluster import hierarchy

    with fc.patch_scipy():
        return hierarchy.linkage(X, "average")


def same_clusters(labels, others):
    return len(set(zip(labels, others, strict=True))) == len(set(labels)) == len(set(others))


def estimator_case(name, plain, **parameters):
    ours = partial(estimated, name, **parameters)
    return Case(name, rows, ours, {"the function": plain}, agree=same_clusters)


TARGETS = [
    Target(
        "wrappers",
        "Estimators and patched SciPy calls, n = 5,000",
        1 / 1.1,
        [
            estimator_case(
                "KMeans", lambda X: fc.kmeans(X, 10, random_state=0).labels, random_state=0
            ),
            estimator_case("KMedoids", lambda X: fc.pam(X, 10).labels),
            estimator_case("AgglomerativeClustering", lambda X: fc.cut(fc.ward(X), 10)),
            estimator_case("DivisiveClustering", lambda X: fc.cut(fc.diana(X), 10)),
            Case(
                "patched pdist",
                rows,
                patched_pdist,
                {"the function": fc.pdist},
                lambda y: y[::997],
            ),
            Case("patched linkage", rows, patched_linkage, {"the function": fc.average}),
        ],
    )
]
