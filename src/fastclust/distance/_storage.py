"""Stores distances that would cost more to compute again than to fetch."""

import math
from contextlib import suppress

from fastclust._bindings import core


def if_wide(
    job: core.Job, source: core.Source, columns: int, most_pairs: float = math.inf
) -> core.Source:
    """Store the triangle if rows have more than so many columns, and if it fits in memory."""
    pairs = source.n * (source.n - 1) // 2
    if source.is_stored or source.array.shape[1] <= columns or not 0 < pairs <= most_pairs:
        return source
    with suppress(MemoryError):
        triangle = job.empty((pairs,))
        core.pdist(job, source, triangle)
        return core.stored(triangle, source.n)
    return source
