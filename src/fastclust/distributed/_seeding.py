"""Starting centres in a few passes: k-means|| (Bahmani et al., "Scalable k-means++", 2012).

Each round draws a fixed number of rows without replacement, as the first to finish a race in
which a row's speed is its weight times its squared distance from the rows drawn so far. A row's
luck depends on its number in the whole array, so the chunks do not matter.
"""

from typing import NamedTuple

import dask
import numpy as np

from fastclust import _input
from fastclust._bindings import core
from fastclust._types import Array, Floats, Indices, KMeansMetric
from fastclust.distributed._blocks import Task, constant, gather, task
from fastclust.distributed._sample import Reader, Sample
from fastclust.partition import _kmeans, _starts

ROUNDS = 5
OVERSAMPLING = 2  # times the number of clusters, in each round


class Coverage(NamedTuple):
    """Each row's nearest candidate so far, and the squared distance to it."""

    owners: Indices
    gaps: Floats


class Entrants(NamedTuple):
    times: Floats
    rows: Floats
    places: int


def _fastest(parts: list[Entrants]) -> Entrants:
    times, places = np.concatenate([part.times for part in parts]), parts[0].places
    order = np.argsort(times, kind="stable")[:places]
    return Entrants(times[order], np.concatenate([part.rows for part in parts])[order], places)


def _race_block(
    reader: Reader,
    block: Array,
    weights: Array | None,
    coverage: Coverage | None,
    seed: int,
    first: int,
    places: int,
) -> Entrants:
    with core.Job(1) as job:
        rows, weights = reader(job, block, weights)
    times = np.random.Generator(np.random.PCG64(seed).advance(first)).random(len(rows))
    with np.errstate(all="ignore"):
        times = -np.log1p(-times)
        times /= 1 if weights is None else weights
        times /= 1 if coverage is None else coverage.gaps
    best = np.sort(np.argpartition(times, min(places, len(times)) - 1)[:places])
    best = best[np.isfinite(times[best])]
    return Entrants(times[best], rows[best].astype(np.float64), places)


def _cover(
    reader: Reader, block: Array, old: Coverage | None, new: Floats, first: int, largest: float
) -> Coverage:
    with core.Job(1) as job:
        rows, new = reader(job, block, None)[0], _input.native(job, new)
        gaps = job.empty((len(rows),))
        owners = core.label_rows(job, rows, new, largest, gaps)
    assert owners is not None
    owners += first
    if old is None:
        return Coverage(owners, gaps)
    return Coverage(np.where(gaps < old.gaps, owners, old.owners), np.minimum(gaps, old.gaps))


def _masses(reader: Reader, coverage: Coverage, weights: Array | None, count: int) -> Array:
    return np.bincount(coverage.owners, reader.weights(weights), count)


def _race(
    sample: Sample, coverages: list[Task], places: int, random: np.random.RandomState
) -> Floats:
    seed = int(random.randint(2**62, dtype=np.int64))
    sides = zip(sample.blocks, sample.weights, coverages, strict=True)
    heats = [
        task(_race_block, sample.reader, part, weights, coverage, seed, span.start, places)
        for (part, span), weights, coverage in sides
    ]
    return np.asarray(gather(_fastest, heats).rows)


def random_centres(sample: Sample, k: int, random: np.random.RandomState) -> Floats:
    rows = _race(sample, [None] * len(sample.weights), k, random)
    _starts.require_enough_weight(len(rows), k)
    return rows


def scalable_centres(sample: Sample, k: int, random: np.random.RandomState) -> Floats:
    reader, coverages = sample.reader, [None] * len(sample.weights)
    candidates = np.empty((0, sample.blocks.d))
    for places in [1] + ROUNDS * [OVERSAMPLING * k]:
        if not len(drawn := _race(sample, coverages, places, random)):
            break
        new = constant(drawn)
        updates = (
            task(_cover, reader, part, old, new, len(candidates), sample.largest)
            for part, old in zip(sample.blocks.parts, coverages, strict=True)
        )
        coverages = list(dask.persist(*updates))
        candidates = np.concatenate([candidates, drawn])
    sides = zip(coverages, sample.weights, strict=True)
    masses = gather(sum, [task(_masses, reader, *side, len(candidates)) for side in sides])
    candidates, masses = candidates[masses > 0], masses[masses > 0]
    if len(candidates) <= k:
        return np.resize(candidates, (k, sample.blocks.d))
    metric: KMeansMetric = "cosine" if reader.spherical else "euclidean"
    return _kmeans.kmeans(
        candidates, k, sample_weight=masses, metric=metric, random_state=random
    ).centers
