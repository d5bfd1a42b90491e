import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import fastclust as fc

from ..case import Case, Target, Timed, close, load
from ..data import points


def sample(distances):
    flat = np.ravel(distances)
    return flat[:: 1 + len(flat) // 5000].copy()


def scipy_distance(function, metric, *tables, **keywords):
    return getattr(load("scipy.spatial.distance"), function)(*tables, metric, **keywords)


def against_scipy(metric, kind, n, d, function="pdist", others=None, **keywords):
    def data():
        return [points(kind, size, d, seed) for seed, size in enumerate((n, others)) if size]

    extras = "".join(f", {k}" if k == "w" else f", {k}={v}" for k, v in keywords.items())
    return Case(
        f"{function} {metric}{extras}, {n:,}×{d} {kind}"
        + (f" by {others:,}" if others else ""),
        data,
        partial(getattr(fc, function), metric=metric, **keywords),
        {"SciPy": partial(scipy_distance, function, metric, **keywords)},
        sample,
    )


def matrix_product(metric, X):
    from sklearn.metrics import pairwise_distances

    return pairwise_distances(X, metric=metric)


def against_blas(metric):
    return Case(
        f"{metric}, 3,000×768",
        lambda: (points("gaussian", 3000, 768),),
        partial(fc.pdist, metric=metric),
        {"scikit-learn": partial(matrix_product, metric)},
        lambda result: result[0, 1:] if result.ndim == 2 else result[:2999],
    )


def against_filling(metric):
    return Case(
        f"{metric}, 10,000×3",
        lambda: (points("uniform", 10_000, 3),),
        partial(fc.pdist, metric=metric),
        {"np.full": lambda X: np.full(len(X) * (len(X) - 1) // 2, 1.0)},
        agree=None,
    )


def mixed_table():
    import pandas as pd

    rng = np.random.default_rng(0)
    columns = {f"x{k}": rng.random(5000) for k in range(10)}
    columns |= {f"c{k}": rng.choice(list("abcde")[: 2 + k % 4], 5000) for k in range(10)}
    return (pd.DataFrame(columns).astype({f"c{k}": object for k in range(10)}),)


def daisy(table):
    script = """
        files <- commandArgs(TRUE); table <- read.csv(files[1], stringsAsFactors = TRUE)
        seconds <- system.time(d <- cluster::daisy(table, "gower"))[["elapsed"]]
        writeBin(c(seconds, d[1:(nrow(table) - 1)]), files[2])"""
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "table.csv"), Path(folder, "result")
        table.to_csv(source, index=False)
        subprocess.run(["Rscript", "-e", script, source, result], check=True)
        values = np.fromfile(result)
    return Timed(values[0], values[1:])


def gower_package(table):
    import gower

    return gower.gower_matrix(table)[0, 1:]


def against_gower(name, peer, agree):
    ours = partial(fc.pdist, metric="gower")
    return [Case("5,000×20 mixed", mixed_table, ours, {name: peer}, lambda d: d[:4999], agree)]


MAIN = ("euclidean", "cityblock", "cosine")
SHAPES = (("blobs", 10_000, 32), ("gaussian", 5000, 256), ("uniform", 3000, 768))
WEIGHTS = np.linspace(0.5, 2, 64)
NUMERIC = ("sqeuclidean", "chebyshev", "correlation", "seuclidean", "canberra", "braycurtis")
BOOLEAN = ("dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule")

TARGETS = [
    Target(
        "pdist", "pdist, d = 32 to 768", 8, [against_scipy(m, *s) for m in MAIN for s in SHAPES]
    ),
    Target(
        "pdist-blas",
        "pdist beside an inexact matrix product",
        1 / 1.3,
        [against_blas("euclidean"), against_blas("cosine")],
    ),
    Target(
        "pdist-fill",
        "pdist at d = 3, beside filling its output",
        1 / 1.3,
        [*map(against_filling, MAIN)],
    ),
    Target(
        "pdist-bits",
        "Hamming, Jaccard and Mahalanobis",
        50,
        [
            against_scipy("hamming", "booleans", 5000, 1024),
            against_scipy("jaccard", "booleans", 3000, 1024),
            against_scipy("mahalanobis", "gaussian", 5000, 32),
        ],
    ),
    Target(
        "metrics",
        "Other metrics, weights and cdist",
        5,
        [against_scipy(m, "uniform", 2500, 33) for m in NUMERIC]
        + [against_scipy("hamming", "integers", 2500, 33)]
        + [against_scipy(m, "booleans", 1500, 64) for m in BOOLEAN]
        + [against_scipy(m, "uniform", 2000, 64, w=WEIGHTS) for m in (*MAIN[:2], "canberra")]
        + [
            against_scipy(m, "booleans", 1500, 64, w=WEIGHTS)
            for m in ("jaccard", "hamming", "yule")
        ]
        + [against_scipy(m, "gaussian", 3000, 100, "cdist", 1000) for m in MAIN],
    ),
    Target(
        "metrics-pow",
        "Minkowski and Jensen-Shannon",
        2,
        [against_scipy("minkowski", "uniform", 1000, 64, p=p) for p in (1.5, 3)]
        + [against_scipy("jensenshannon", "uniform", 1000, 64)],
    ),
    Target("gower", "Gower, beside R's daisy", 40, against_gower("R", daisy, close)),
    Target(
        "gower-package",
        "Gower, beside the gower package",
        300,
        against_gower("gower", gower_package, partial(np.allclose, atol=1e-6)),  # it is float32
    ),
]
