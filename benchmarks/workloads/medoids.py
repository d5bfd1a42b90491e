"""k-medoids against the `kmedoids` package.

The peer needs a square matrix, and making that is not timed. We are given either the condensed
vector, or the observations and so all the work of computing distances.
"""

import time
from functools import partial

from benchmarks import real
from benchmarks.case import Case, Target, Timed
from benchmarks.data import points

N, K = 10_000, 10
REAL = {
    "places": real.places,
    "diamonds": real.diamonds,
    "flights": real.flights,
    "weather": real.weather,
}


def data(kind, d, condensed):
    from scipy.spatial.distance import pdist

    X = real.sample(REAL[kind](), N) if kind in REAL else points(kind, N, d)
    return (pdist(X) if condensed else X,)


def ours(method, y):
    import fastclust as fc

    return fc.pam(y, K, method=method, random_state=0).loss


def theirs(method, y):
    import kmedoids
    from scipy.spatial.distance import pdist, squareform

    square = squareform(y if y.ndim == 1 else pdist(y))
    start = time.perf_counter()
    if method == "pam":
        fit = kmedoids.fastpam1(square, K, init="build")
    else:
        fit = kmedoids.fasterpam(square, K, random_state=0)
    return Timed(time.perf_counter() - start, fit.loss)


def case(method, kind, d, condensed):
    # FasterPAM's local optimum depends on its start, which the two sides draw differently.
    tolerance = 1e-9 if method == "pam" else 0.03
    return Case(
        f"{kind} {N}x{d}, k={K}" + (", condensed" if condensed else ""),
        partial(data, kind, d, condensed),
        partial(ours, method),
        {"kmedoids": partial(theirs, method)},
        agree=lambda a, b: abs(a - b) <= tolerance * b,
    )


SHAPES = [
    ("blobs", 16, False),
    ("uniform", 2, True),
]
REAL_SHAPES = [
    ("places", 2, False),
    ("diamonds", 7, True),
    ("flights", 6, False),
    ("weather", 6, True),
]


def mixed_table(fetch):
    return (real.sample(fetch(), 5 * N),)


def gower_loss(method, table):
    import fastclust as fc

    return fc.pam(table, K, "gower", method=method, random_state=0).loss


def clara_case(name, fetch):
    """The yardstick is our own PAM, since a peer's square matrix would take 20 GB."""
    return Case(
        f"{name}, {5 * N} mixed rows, k={K}",
        partial(mixed_table, fetch),
        partial(gower_loss, "clara"),
        {"fastclust's PAM": partial(gower_loss, "pam")},
        agree=lambda a, b: a <= 1.02 * b,
    )


TARGETS = [
    Target("pam", "PAM", 10, [case("pam", *shape) for shape in REAL_SHAPES]),
    Target(
        "fasterpam",
        "FasterPAM",
        3,
        [case("fasterpam", *shape) for shape in SHAPES + REAL_SHAPES],
    ),
    Target(
        "clara",
        "CLARA, within 2% of PAM's loss",
        10,
        [clara_case("diamonds", real.diamond_table), clara_case("flights", real.flight_table)],
    ),
]
