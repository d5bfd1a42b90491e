"""Store a release's pickles and the programs of its manual. Run it with that release installed:

    python tests/compatibility/make_fixtures.py CHECKOUT_OF_THE_RELEASE

The files here come from commit 6a6105a. Never write them again with later code.
"""

import dataclasses
import json
import math
import pickle
import re
import sys
import zipfile
from pathlib import Path

import dask.array as da
import numpy as np
from questions import N_TRAINING, TABLES, answers

import fastclust as fc
from fastclust import distributed, estimators

HERE = Path(__file__).parent
TERMWISE = ["euclidean", "sqeuclidean", "cityblock", "chebyshev", "canberra", "braycurtis"]
OMITTING = [*TERMWISE, "minkowski", "cosine", "correlation", "seuclidean"]
BOOLEAN = ["jaccard", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"]
WEIGHTS = {"w": [1.0, 2.0, 0.5, 3.0]}
OMIT = {"nan_policy": "omit"}


def training(table):
    return TABLES[table](N_TRAINING)


def metrics():
    """Yield a table's name, a metric and its keywords."""
    for metric in [*OMITTING, "mahalanobis", "jensenshannon", "gower"]:
        yield "numbers", metric, {}
    for metric in OMITTING:
        yield "gaps", metric, OMIT
    for metric in ["euclidean", "chebyshev", "cosine", "correlation"]:
        yield "numbers", metric, WEIGHTS
    for metric in [*BOOLEAN, "hamming", "mismatches"]:
        yield "bits", metric, {}
        yield "bits", metric, WEIGHTS
        yield "bits", metric, OMIT
    for metric in ["hamming", "mismatches"]:
        yield "codes", metric, {}
        yield "text", metric, {}
    yield "numbers", "minkowski", {"p": 3, **WEIGHTS}
    yield "numbers", "minkowski", {"p": 1.5}
    yield "numbers", "seuclidean", {"V": WEIGHTS["w"]}
    yield "numbers", "mahalanobis", {"VI": np.diag(WEIGHTS["w"]) + 0.1}
    yield "numbers", "euclidean", OMIT
    yield "numbers", "euclidean", {"nan_policy": "raise"}
    yield "numbers", math.dist, {}
    yield "frame", math.dist, {}
    yield "frame", "euclidean", {}
    yield "frame", "mahalanobis", {}
    yield "float32", "cosine", {}
    yield "distances", "precomputed", {}
    yield "objects", "gower", {}
    yield "mixed", "gower", {}
    yield "mixed", "gower", {"kinds": {"smoker": "asymmetric", "visits": "ordinal"}}
    yield "mixed", "gower", {"w": {"age": 2}, "ranges": {"age": 100}}


def without_graph(result):
    """Compute the lazy labels, since a Dask graph opens only in the Dask that made it."""
    return dataclasses.replace(result, labels=result.labels.compute())


def results():
    """Yield a table's name, a title and an object."""
    for table, metric, keywords in metrics():
        title = "-".join(["pam", getattr(metric, "__name__", metric), *keywords])
        title += f"-{keywords['nan_policy']}" if "nan_policy" in keywords else ""
        yield table, title, fc.pam(training(table), 3, metric, **keywords)
    for table in ["numbers", "float32", "frame"]:
        for metric in ["euclidean", "cosine"]:
            fit = fc.kmeans(training(table), 3, metric=metric, random_state=0)
            yield table, f"kmeans-{metric}", fit
    X, labels = training("numbers"), np.arange(N_TRAINING) % 3
    for method in ["kmeans", "pam", "ward"]:
        yield "numbers", f"choose_k-{method}", fc.choose_k(X, [2, 3], method, random_state=0)
    yield "mixed", "choose_k-gower", fc.choose_k(training("mixed"), [2, 3], "pam", "gower")
    yield "numbers", "scatter", fc.scatter(X, labels)
    yield "numbers", "sum_of_squares", fc.sum_of_squares(X, labels)
    yield "numbers", "axioms", fc.check_dissimilarity(fc.pdist(X, "sqeuclidean"))
    yield "numbers", "to_tree", fc.to_tree(fc.linkage(X, "average"))
    yield "numbers", "flexible", fc.LanceWilliams.flexible(-0.25)
    for method in ["single", "complete", "average", "weighted", "centroid", "median", "ward"]:
        yield "numbers", f"rule-{method}", fc.LanceWilliams.named(method)
    blocks = da.from_array(X, chunks=(10, 4))
    yield "numbers", "dask-kmeans", without_graph(distributed.kmeans(blocks, 3, random_state=0))
    tree = distributed.prototype_linkage(blocks, 6, random_state=0)
    yield "numbers", "dask-prototypes", without_graph(tree)


def fitted_estimators():
    for table in ["numbers", "float32", "frame"]:
        yield table, "KMeans", estimators.KMeans(3, random_state=0).fit(training(table))
    for table, metric in [
        ("numbers", "euclidean"),
        ("frame", "l1"),
        ("distances", "precomputed"),
        ("objects", "gower"),
        ("plain_frame", "gower"),
    ]:
        for model in [
            estimators.KMedoids(3, metric=metric),
            estimators.AgglomerativeClustering(3, metric=metric, linkage="average"),
            estimators.DivisiveClustering(3, metric=metric),
        ]:
            yield table, f"{type(model).__name__}-{metric}", model.fit(training(table))


def write_pickles():
    expected = {}
    with zipfile.ZipFile(HERE / "pickles.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for table, title, stored in [*results(), *fitted_estimators()]:
            name = f"{table}/{title}"
            assert name not in expected, name
            expected[name] = answers(stored, table)
            archive.writestr(name, pickle.dumps(stored))
        archive.writestr("answers.json", json.dumps(expected))


def write_programs(release):
    for page in [release / "README.md", *(release / "docs").glob("*.md")]:
        if blocks := re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
            (HERE / "manual" / f"{page.stem}.txt").write_text("\n".join(blocks), "utf-8")


if __name__ == "__main__":
    write_pickles()
    write_programs(Path(sys.argv[1]))
