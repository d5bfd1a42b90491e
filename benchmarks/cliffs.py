"""Look for cliffs: one more row or column, a duplicate or an outlier that costs over 4×.

    python -m benchmarks.cliffs [PATTERN]

Each line compares fastclust with itself, on two like inputs, in time and in peak memory.
"""

import argparse
import re
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, product
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

import fastclust as fc
from benchmarks import real
from benchmarks.data import points
from benchmarks.peak import peak_memory
from benchmarks.report import duration

Step = tuple[str, Callable[[Any], Any], Any, Any]  # a name, a call, and its two inputs

CLIFF = 4
FLOOR = 20e6  # bytes, under which memory does not count
METHODS = ("single", "complete", "average", "ward", "centroid")


def _dbscan(X: Any) -> Any:
    """Take the radius from the data, so that it suits them at any scale."""
    first = np.asarray(X[:300], float)
    return fc.dbscan(X, np.median(fc.nearest_neighbors(first, 1).distances) / 2 + 1e-9)


CALLS = {
    **{f"linkage {method}": partial(fc.linkage, method=method) for method in METHODS},
    "linkage cosine": partial(fc.linkage, method="average", metric="cosine"),
    "linkage_vector ward": partial(fc.linkage_vector, method="ward"),
    "linkage_vector complete": partial(fc.linkage_vector, method="complete"),
    "nearest_neighbors": partial(fc.nearest_neighbors, k=10),
    "hdbscan": partial(fc.hdbscan, min_cluster_size=10),
    "dbscan": _dbscan,
    "kmeans": partial(fc.kmeans, n_clusters=50, max_iter=10, tol=0, random_state=0),
}
SEARCHES = ("linkage single", "linkage ward", "nearest_neighbors", "hdbscan")


def _real(name: str, n: int) -> np.ndarray:
    return real.sample(getattr(real, name)(), n).astype(float)


def one_more_row() -> Iterator[Step]:
    """The sizes at which hierarchy/plan.c and neighbors/index.c choose otherwise."""
    for name, sizes in (
        ("flower_pixels", (128, 199, 1300, 3999)),
        ("weather", (128, 511, 999, 3999, 8191)),
        ("titles", (128, 511, 1999, 3999)),
    ):
        X = _real(name, max(sizes) + 1)
        for n, (label, call) in product(sizes, CALLS.items()):
            yield f"row: {label}, {name}, {n} to {n + 1}", call, X[:n], X[: n + 1]
    y = [fc.pdist(_real("weather", n)) for n in (1300, 1301)]
    for method in METHODS:
        yield f"row: condensed {method}, 1300 to 1301", CALLS[f"linkage {method}"], *y
    X, call = _real("weather", 16_384), partial(fc.nearest_neighbors, k=10, metric="cityblock")
    yield "row: cityblock neighbours, 16383 to 16384", call, X[:-1, :5], X[:, :5]
    for name in "films", "titles":
        X = _real(name, 20_000)
        yield (
            f"row: queries, {name}, 48 to 49",
            lambda queries, X=X: fc.nearest_neighbors(X, 10, queries=queries),
            *(X[:48], X[:49]),
        )


def end_of_scipy_ties() -> Iterator[Step]:
    for name, method in product(("films", "flower_pixels"), METHODS):
        X = _real(name, 32_769)
        yield f"ties: {method}, {name}, 32768 to 32769", CALLS[f"linkage {method}"], X[:-1], X
    for name, X, metric, sizes in (
        ("places", _real("places", 32_769), "euclidean", (12_999, 32_768)),
        ("flights", _real("flights", 32_769), "euclidean", (21_999, 32_768)),
        ("gower", real.sample(real.diamond_table(), 32_769), "gower", (28_999, 32_768)),
    ):
        call = partial(fc.linkage, method="average", metric=metric)
        for n in sizes:  # where the candidate chain begins, and where it ends
            yield f"ties: average, {name}, {n} to {n + 1}", call, X[:n], X[: n + 1]


def one_more_column() -> Iterator[Step]:
    X = _real("titles", 6000)
    for d, label in product((3, 4, 8, 95), (*SEARCHES, "linkage complete", "dbscan", "kmeans")):
        inputs = (np.ascontiguousarray(X[:, :width]) for width in (d, d + 1))
        yield f"column: {label}, titles, {d} to {d + 1}", CALLS[label], *inputs
    X, call = _real("weather", 20_000), partial(fc.nearest_neighbors, k=10, metric="cityblock")
    yield "column: cityblock neighbours, weather, 5 to 6", call, X[:, :5], X


def more_neighbors() -> Iterator[Step]:
    """Half as many again, which crosses the lengths of the search's lists."""
    for name, n in ("weather", 5000), ("titles", 1500):
        X = _real(name, n)
        for function, k in product((fc.nearest_neighbors, fc.hdbscan), (12, 18, 27, 40, 60)):
            label = f"k: {function.__name__}, {n} {name}, {k} to {3 * k // 2}"
            yield label, partial(function, X), k, 3 * k // 2


def ten_times_the_rows() -> Iterator[Step]:
    """Ten tenths against the whole, for the calls that should take about n log n."""
    X = _real("flower_pixels", 270_000)
    tenths, whole = np.split(X, 10), [X]
    for label in *SEARCHES, "linkage complete", "linkage centroid", "kmeans":
        name = f"tenfold: {label}, {len(X)} flower_pixels"
        yield name, lambda parts, call=CALLS[label]: [*map(call, parts)], tenths, whole


def _with_outlier(X: np.ndarray) -> np.ndarray:
    return np.vstack([X[1:], 1e9 * X[:1]])


def _in_tight_groups(X: np.ndarray, count: int) -> np.ndarray:
    return X[np.arange(len(X)) % count] + 1e-5 * X


def _with_heavy_tails(X: np.ndarray) -> np.ndarray:
    return X * np.random.default_rng(0).lognormal(size=(len(X), 1))


CHANGES = {
    "one duplicate": lambda X: np.vstack([X[1:], X[1:2]]),
    "half the same": lambda X: np.where(np.arange(len(X))[:, None] % 2, X, X[0]),
    "an outlier": _with_outlier,
    "heavy tails": _with_heavy_tails,
    "1,000 tight groups": partial(_in_tight_groups, count=1000),
    "10 tight groups": partial(_in_tight_groups, count=10),
    "an offset": lambda X: X + 1e6,
    "one large column": lambda X: X * np.r_[1e4, np.ones(X.shape[1] - 1)],
    "signs": np.sign,
    "sorted": lambda X: X[X[:, 0].argsort()],
}
INTERFACES = {
    "Fortran": np.asfortranarray,
    "float32": np.float32,
    "float16": np.float16,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
}


def changed(name: str, n: int, changes: dict[str, Any]) -> Iterator[Step]:
    X = _real(name, n)
    for change, apply in changes.items():
        other = apply(X)
        for label, call in CALLS.items():
            yield f"{name}: {label}, {n} rows, {change}", call, X, other


def once_found() -> Iterator[Step]:
    X = _with_heavy_tails(points("gaussian", 25_001, 48))
    yield (
        "found: complete, heavy tails, 25000 to 25001",
        CALLS["linkage_vector complete"],
        X[:-1],
        X,
    )
    X, call = (
        points("uniform", 3000, 41),
        partial(fc.pam, n_clusters=10, metric="jensenshannon"),
    )
    yield "found: pam, Jensen-Shannon, 40 columns to 41", call, X[:, :40], X
    X = points("gaussian", 3000, 8)
    yield (
        "found: pam, k = 200, an outlier",
        partial(fc.pam, n_clusters=200),
        X,
        _with_outlier(X),
    )
    single, X = CALLS["linkage single"], points("gaussian", 20_000, 128)
    yield "found: single, 1,000 tight groups", single, X, _in_tight_groups(X, 1000)
    yield "found: single, np.eye(3000)", single, points("gaussian", 3000, 3000), np.eye(3000)


def _cost(call: Callable[[Any], Any], X: Any) -> tuple[float, float]:
    times: list[float] = []
    with peak_memory() as figures:
        while len(times) < 3 and sum(times) < 0.01:
            start = time.perf_counter()
            call(X)
            times.append(time.perf_counter() - start)
    return min(times), max(figures["bytes"], FLOOR)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for names")
    pattern = parser.parse_args().pattern
    warnings.simplefilter("ignore")
    known = {}  # holds each input too, so that its id stays its own
    for name, call, *inputs in chain(
        one_more_row(),
        one_more_column(),
        more_neighbors(),
        end_of_scipy_ties(),
        ten_times_the_rows(),
        once_found(),
        changed("weather", 8000, CHANGES | INTERFACES),
        changed("titles", 4000, CHANGES | INTERFACES),
    ):
        if not re.search(pattern, name):
            continue
        for X in inputs:
            if (call, id(X)) not in known:
                known[call, id(X)] = _cost(call, X), X
        before, after = (np.array(known[call, id(X)][0]) for X in inputs)
        factors = after / before
        if name.startswith(("row", "column", "ties")):  # a fall is a cliff from the other side
            factors = np.maximum(factors, 1 / factors)
        print(
            f"{'CLIFF' if factors.max() > CLIFF else '':5} {factors[0]:6.1f}× {name}: "
            f"{duration(before[0])} to {duration(after[0])}, "
            f"{before[1] / 1e6:.0f} to {after[1] / 1e6:.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    main()
