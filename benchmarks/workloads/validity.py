"""Silhouettes against scikit-learn, and stability against R's fpc."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import real
from benchmarks.case import Case, Target, Timed
from benchmarks.data import points

N, D = 10_000, 16


def data(kind, k):
    """Label each row by the nearest of the first k."""
    X = points(kind, N, D)
    return X, np.argmin([((X - centre) ** 2).sum(axis=1) for centre in X[:k]], axis=0)


def ours(X, labels):
    import fastclust as fc

    return fc.silhouette(X, labels)


def theirs(X, labels):
    from sklearn.metrics import silhouette_samples

    return silhouette_samples(X, labels)


CASES = [
    Case(
        f"{kind} {N}x{D}, k={k}",
        partial(data, kind, k),
        ours,
        {"scikit-learn": theirs},
        agree=partial(np.allclose, atol=1e-7),
    )
    for kind, k in (("blobs", 10), ("gaussian", 2), ("uniform", 100), ("integers", 10))
]

CLUSTERBOOT = """
library(fpc)
a <- commandArgs(TRUE)
D <- cluster::daisy(read.csv(a[1], stringsAsFactors = TRUE), "gower")
run <- function(...) clusterboot(D, as.integer(a[4]), k = 4, count = FALSE, seed = 0, ...)
time <- system.time(fit <- if (a[3] == "pam") run(clustermethod = claraCBI)
                           else run(clustermethod = disthclustCBI, method = a[3]))
writeBin(c(time[["elapsed"]], fit$bootmean), a[2])
"""


def mixed_rows(table):
    return (real.sample(table(), 4000),)


def our_stability(method, table, n_resamples=100):
    import fastclust as fc

    return fc.stability(
        table, 4, method, "gower", n_resamples=n_resamples, random_state=0
    ).jaccard


def clusterboot(method, table, n_resamples=100):
    """R's time leaves out the distances; ours includes them."""
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "table.csv"), Path(folder, "result")
        table.to_csv(source, index=False)
        arguments = [source, result, method, str(n_resamples)]
        subprocess.run(["Rscript", "-e", CLUSTERBOOT, *arguments], check=True)
        seconds, *jaccard = np.fromfile(result)
    return Timed(seconds, jaccard)


STABILITY = [
    Case(
        f"{name}, 4000 mixed rows, {method}",
        partial(mixed_rows, table),
        partial(our_stability, method),
        {"R fpc": partial(clusterboot, method)},
        digest=np.sort,
        agree=partial(np.allclose, atol=0.15),  # the two draw different resamples
    )
    for name, table, method in (
        ("diamonds", real.diamond_table, "pam"),
        ("flights", real.flight_table, "average"),
    )
]

TARGETS = [
    Target("silhouette", "Silhouette", 15, CASES),
    Target("stability", "Stability, 100 resamples", 20, STABILITY),
]
