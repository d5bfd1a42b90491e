"""k-medoids against the `kmedoids` package. Each side is given distances in its own layout."""

import time

from benchmarks.case import Timed

N, K = 10_000, 10
KINDS = (("blobs", 16), ("gaussian", 16), ("uniform", 2), ("integers", 8))


def ours(method):
    def run(y):
        import fastclust as fc

        return fc.pam(y, K, method=method, random_state=0).loss

    return run


def theirs(method):
    def run(y):
        import kmedoids
        from scipy.spatial.distance import cdist, squareform

        square = squareform(y) if y.ndim == 1 else None
        start = time.perf_counter()
        square = cdist(y, y) if square is None else square
        if method == "pam":
            fit = kmedoids.pam(square, K, init="build")
        else:
            fit = kmedoids.fasterpam(square, K, random_state=0)
        return Timed(time.perf_counter() - start, fit.loss)

    return run
