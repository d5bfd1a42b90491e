"""Peak memory beyond the input, each case in a fresh process: `benchmarks.compare memory`."""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import fastclust as fc
from benchmarks import real
from benchmarks.data import points
from benchmarks.peak import peak_memory
from benchmarks.workloads.vector import with_duplicates


class MemoryCase(NamedTuple):
    """`call` may use the rows X, their distances y, `labels`, and a k-means `model`.

    In `target`, M is the size of the float64 condensed vector.
    """

    call: str
    data: str
    target: str

    @property
    def name(self) -> str:
        return f"{self.call}, {self.data}"


def _some(fetch: Callable[[], Any], n: int) -> Callable[[], Any]:
    return lambda: real.sample(fetch(), n)


DATA = {
    "20,000 places": _some(real.places, 20_000),
    "20,000 pixels": _some(real.pixels, 20_000),
    "20,000 diamonds": _some(real.diamonds, 20_000),
    "20,000 weather readings": _some(real.weather, 20_000),
    "20,000 token embeddings, 5% duplicated": lambda: with_duplicates("token embeddings")[0],
    "100,000 flights": _some(real.flights, 100_000),
    "234,908 places": real.places,
    "327,346 flights": real.flights,
    "30,000 title embeddings": real.titles,
    "30,000 title embeddings, float16": lambda: real.titles().astype(np.float16),
    "270,088 patches, uint8": lambda: np.ascontiguousarray(real.patches(4)),
    "film titles, sparse": real.title_triples,
    "20,000×16 gaussian": partial(points, "gaussian", 20_000, 16),
    "20,000×8 integers": partial(points, "integers", 20_000, 8),
    "20,000×1 gaps": partial(points, "gaps", 20_000, 1),
    "20,000×128 gaussian": partial(points, "gaussian", 20_000, 128),
    "1,000,000×2 uniform": partial(points, "uniform", 1_000_000, 2),
    "100,000×128 blobs": partial(points, "blobs", 100_000, 128),
    "200,000×32 blobs": partial(points, "blobs", 200_000, 32),
}
NARROW = "bounds, and a byte a value"
FIT = "kmeans(X, 64, max_iter=10, random_state=0"
ROWS = [
    ("linkage(X, 'ward')", "20,000 diamonds", "20 MB"),
    ("linkage(X, 'ward')", "20,000 pixels", "20 MB"),
    ("linkage(X, 'single')", "20,000 places", "20 MB"),
    ("linkage(X, 'complete')", "20,000 diamonds", "20 MB"),
    ("linkage(X, 'complete')", "20,000 weather readings", "20 MB"),
    ("linkage(X, 'ward')", "20,000 token embeddings, 5% duplicated", "150 MB"),
    ("linkage(X, 'average', 'cosine')", "20,000 token embeddings, 5% duplicated", "150 MB"),
    (FIT + ")", "30,000 title embeddings, float16", NARROW),
    (FIT + ")", "270,088 patches, uint8", NARROW),
    (FIT + ", metric='cosine')", "30,000 title embeddings", NARROW),
    ("model.predict(X)", "30,000 title embeddings, float16", NARROW),
    ("model.predict(X)", "270,088 patches, uint8", NARROW),
    ("nearest_neighbors(X, 10)", "327,346 flights", "O(nd + nk)"),
    ("nearest_neighbors(X, 10)", "30,000 title embeddings", "O(nd + nk)"),
    ("hdbscan(X, 10)", "327,346 flights", "O(nd + nk)"),
    ("dbscan(X, 0.1)", "234,908 places", "O(nd)"),
    ("dbscan(X, 10)", "234,908 places", "O(nd), as at 0.1"),
    ("nearest_neighbors(X, 10, 'cosine')", "film titles, sparse", "O(non-zeros + nk)"),
    (FIT + ")", "film titles, sparse", "O(non-zeros), and dense centres"),
    ("linkage(X, 'average')", "100,000 flights", "1.5 GB"),
    ("linkage(X, 'weighted')", "234,908 places", "1.5 GB"),
    ("pdist(X)", "20,000×16 gaussian", "M + O(nd)"),
    ("linkage(y, 'average')", "20,000×16 gaussian", "1.1 M"),
    ("linkage(y, 'ward', preserve_input=False)", "20,000 places", "0.5 M"),
    ("linkage(y, 'single')", "20,000×8 integers", "O(n)"),
    ("linkage(X, 'average')", "20,000 places", "1.1 M"),
    ("linkage(X, 'average')", "20,000×1 gaps", "1.1 M"),
    ("linkage(X, 'complete')", "20,000×128 gaussian", "1.1 M"),
    ("linkage(X, 'single')", "1,000,000×2 uniform", "500 MB"),
    ("linkage(X, 'ward')", "1,000,000×2 uniform", "500 MB"),
    ("linkage(X, 'ward')", "100,000×128 blobs", "1 GB"),
    ("kmeans(X, 256, random_state=0)", "200,000×32 blobs", "O(nd) + bounds"),
    ("silhouette(X, labels)", "20,000 diamonds", "O(nd)"),
    ("scatter(X, labels)", "20,000 diamonds", "O(nd)"),
    ("dunn(X, labels)", "20,000 diamonds", "O(nd)"),
]
CASES = [MemoryCase(*row) for row in ROWS]


def _measure(case: MemoryCase) -> dict[str, Any]:
    X = DATA[case.data]()
    n = X.shape[0]
    names = vars(fc) | {"X": X, "labels": np.arange(n) % 10}
    if "(y" in case.call:
        names["y"] = fc.pdist(X)
    if "model" in case.call:
        names["model"] = fc.kmeans(X[::20], 64, max_iter=1, random_state=0)
    start = time.perf_counter()
    with peak_memory() as figures:
        eval(case.call, names)
    stored = X if isinstance(X, np.ndarray) else X.data
    sizes = {"input bytes": stored.nbytes, "M": 4 * n * (n - 1)}
    return figures | sizes | {"seconds": time.perf_counter() - start}


def measure(case: MemoryCase) -> dict[str, Any]:
    """Return the case's row of the results. The peak includes the call's own result."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        future = pool.submit(_measure, case)
    row = {"name": case.name, "target": case.target}
    if error := future.exception():
        print(f"  {case.name} | failed: {error!r}", flush=True)
        return row | {"failed": repr(error)}
    row |= future.result()
    print(
        f"  {case.name} | {row['bytes'] / 1e6:,.0f} MB | {row['bytes'] / row['M']:.3f} M | "
        f"input {row['input bytes'] / 1e6:,.0f} MB | target {case.target} | {row['seconds']:.2f} s",
        flush=True,
    )
    return row
