"""Single linkage under a Python function, in linear memory.

This is the core's Prim's algorithm, ties included, with one call of the function for each pair.
"""

from collections.abc import Callable

import numpy as np

from fastclust._bindings import core
from fastclust._types import Array, Floats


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
            raise job.not_finite(*sorted((last, outside[np.isfinite(values).argmin()])))
        nearest = np.minimum(bounds, values, out=bounds).argmin()
        path.append(outside.pop(nearest))
        heights.append(float(bounds[nearest]))
        bounds = np.delete(bounds, nearest)
        job.advance(len(values))
    edges = np.empty(len(heights), core.EDGE)
    edges["a"], edges["b"], edges["height"] = path[:-1], path[1:], heights
    return core.linkage_of_edges(job, edges, len(path))
