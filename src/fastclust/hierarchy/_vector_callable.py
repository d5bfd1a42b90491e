"""Single linkage under a Python function, in linear memory.

This is the core's Prim's algorithm, ties included, with one call of the function for each pair.
"""

from collections.abc import Callable

import numpy as np

from fastclust._bindings import core
from fastclust._types import Array, Floats


def not_finite(job: core.Job, i: int, j: int) -> ValueError:
    cause = "" if job.explain is None else job.explain(i, j)
    return ValueError(
        f"distances must contain only finite values, but the one between rows {i} and {j} is "
        f"not finite{cause and ': '}{cause}"
    )


def _linkage_of_path(path: list[int], heights: list[float]) -> Floats:
    """Every cluster is a run of the path, so it is enough to keep track of the runs' ends."""
    n = len(path)
    Z, node, other_end = np.empty((n - 1, 4)), list(path), list(range(n))
    for k, gap in enumerate(np.argsort(heights, kind="stable").tolist()):
        first, last = other_end[gap], other_end[gap + 1]
        Z[k] = *sorted(node[gap : gap + 2]), heights[gap], last - first + 1
        other_end[first], other_end[last] = last, first
        node[first] = node[last] = n + k
    return Z


def single(job: core.Job, rows: Array, metric: Callable[[Array, Array], float]) -> Floats:
    path, heights, points = [0], [], list(rows)
    outside, bounds = list(range(1, len(rows))), np.full(len(rows) - 1, np.inf)
    job.expect(len(rows) * len(outside) // 2)
    while outside:
        last, newest = path[-1], points[path[-1]]
        values = np.fromiter(
            (
                metric(points[i], newest) if i < last else metric(newest, points[i])
                for i in outside
            ),
            np.float64,
            len(outside),
        )
        if not np.isfinite(values).all():
            raise not_finite(job, *sorted((last, outside[np.isfinite(values).argmin()])))
        nearest = np.minimum(bounds, values, out=bounds).argmin()
        path.append(outside.pop(nearest))
        heights.append(float(bounds[nearest]))
        bounds = np.delete(bounds, nearest)
        job.advance(len(values))
    return _linkage_of_path(path, heights)
