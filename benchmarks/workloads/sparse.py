"""Sparse TF-IDF rows, under cosine distance."""

from functools import partial

import numpy as np

import fastclust as fc

from .. import real
from ..case import Case, Target
from .distance import matrix_product

K = 10


def rows(read, n):
    matrix = read()
    return (matrix[np.random.default_rng(0).permutation(matrix.shape[0])[:n]],)


def all_pairs(name, read, n=8000):
    return Case(
        f"{n:,} {name}",
        partial(rows, read, n),
        partial(fc.pdist, metric="cosine"),
        {"scikit-learn": partial(matrix_product, "cosine")},
        lambda result: result[0, 1:] if result.ndim == 2 else result[: n - 1],
    )


def our_neighbors(X):
    return fc.nearest_neighbors(X, K, "cosine")


def top_products(X):
    from sparse_dot_topn import sp_matmul_topn

    return sp_matmul_topn(X, X.T.tocsr(), K + 1, sort=True, n_threads=-1)


def total_similarity(result):
    """The peer counts the row itself, and leaves out the products that are 0."""
    if hasattr(result, "distances"):
        return (1 - result.distances).sum(axis=1)
    return np.ravel(result.sum(axis=1)) - 1


def neighbors(name, read, n):
    peers = {"sparse_dot_topn": top_products}
    return Case(f"{n:,} {name}", partial(rows, read, n), our_neighbors, peers, total_similarity)


SETS = (
    ("place names, as letter triples", real.name_triples, 100_000),
    ("film titles, as letter triples", real.title_triples, 50_000),
    ("tweets, as words", real.tweet_words, 20_000),
)

TARGETS = [
    Target("sparse-pdist", "Cosine pdist of TF-IDF", 3, [all_pairs(*s[:2]) for s in SETS]),
    Target(
        "sparse-neighbors", "10 nearest neighbours of TF-IDF", 3, [neighbors(*s) for s in SETS]
    ),
]
