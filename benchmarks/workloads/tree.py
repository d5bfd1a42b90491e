"""Divisive clustering, and the functions that read a tree."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import fastclust as fc
from benchmarks.case import Case, Target, Timed
from benchmarks.data import points

DIANA_IN_R = """
files <- commandArgs(TRUE)
y <- readBin(files[1], "double", file.size(files[1]) / 8)
seconds <- system.time(tree <- cluster::diana(y, diss = TRUE))[["elapsed"]]
writeBin(c(seconds, sort(tree$height)), files[2])
"""


def distances(kind, n, d):
    return (fc.pdist(points(kind, n, d)),)


def tree_and_distances(kind, n, method):
    y = fc.pdist(points(kind, n, 8))
    return fc.linkage(y, method), y


def tree(kind, n, method):
    return (fc.linkage(points(kind, n, 8), method),)


def r_diana(y):
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "distances"), Path(folder, "heights")
        y.tofile(source)
        subprocess.run(["Rscript", "-e", DIANA_IN_R, source, result], check=True)
        seconds, *heights = np.fromfile(result)
    return Timed(seconds, heights)


def in_scipy(name, *args, **kwargs):
    from scipy.cluster import hierarchy

    return getattr(hierarchy, name)(*args, **kwargs)


def both(name, **kwargs):
    return partial(getattr(fc, name), **kwargs), {"SciPy": partial(in_scipy, name, **kwargs)}


def ordering_case(kind, method, n=2000):
    data = partial(tree_and_distances, kind, n, method)

    def path_length(Z):
        return np.linalg.norm(
            np.diff(points(kind, n, 8)[fc.leaves_list(Z)], axis=0), axis=1
        ).sum()

    def no_longer(ours, theirs):
        return ours <= theirs * (1 + 1e-12)

    name = f"{kind}, {method}"
    return Case(name, data, *both("optimal_leaf_ordering"), path_length, no_longer)


TREES = [("gaussian", "ward"), ("blobs", "average"), ("integers", "single")]

TARGETS = [
    Target(
        "diana",
        "DIANA, n = 2,000",
        200,
        [
            Case(
                f"{kind}, d = {d}",
                partial(distances, kind, 2000, d),
                lambda y: fc.diana(y)[:, 2],
                {"R cluster": r_diana},
            )
            for kind, d in [("blobs", 8), ("integers", 3)]
        ],
    ),
    Target(
        "cophenet",
        "cophenet(Z, Y), n = 10,000",
        15,
        [
            Case(
                f"{kind}, {method}",
                partial(tree_and_distances, kind, 10_000, method),
                *both("cophenet"),
                digest=lambda result: np.r_[result[0], result[1][::997]],
            )
            for kind, method in TREES
        ],
    ),
    Target(
        "ordering",
        "Optimal leaf ordering, n = 2,000",
        30,
        [ordering_case(kind, method) for kind, method in TREES[1:]],
    ),
    Target(
        "cut_tree",
        "cut_tree for one k, n = 10,000",
        200,
        [
            Case(
                f"{kind}, {method}",
                partial(tree, kind, 10_000, method),
                *both("cut_tree", n_clusters=10),
            )
            for kind, method in [*TREES[:2], ("integers", "complete")]
        ],
    ),
]
