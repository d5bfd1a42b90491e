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
from fastclust.distributed._dataset import Dataset, Reader
from fastclust.partition import _kmeans, _starts

ROUNDS = 5
OVERSAMPLING = 2  # times the number of clusters, in each round


class Coverage(NamedTuple):
    """Each row's nearest candidate so far, and the squared distance to it."""

    owners: Indices
    distances: Floats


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
        data = reader(job, block, weights)
        times = np.random.Generator(np.random.PCG64(seed).advance(first)).random(len(block))
        with np.errstate(all="ignore"):
            times = -np.log1p(-times)
            times /= 1 if data.weights is None else data.weights
            times /= 1 if coverage is None else coverage.distances
        best = np.sort(np.argpartition(times, min(places, len(times)) - 1)[:places])
        best = best[np.isfinite(times[best])]
        return Entrants(times[best], data.take(job, best), places)


def _cover(
    reader: Reader, block: Array, old: Coverage | None, new: Floats, first: int
) -> Coverage:
    with core.Job(1) as job:
        distances = job.empty((len(block),))
        owners = core.label_rows(
            job, reader(job, block, None), _input.native(job, new), distances
        )
    assert owners is not None
    owners += first
    if old is None:
        return Coverage(owners, distances)
    owners = np.where(distances < old.distances, owners, old.owners)
    return Coverage(owners, np.minimum(distances, old.distances))


def _masses(reader: Reader, coverage: Coverage, weights: Array | None, count: int) -> Array:
    return np.bincount(coverage.owners, reader.weights(weights), count)


def _race(
    data: Dataset, coverages: list[Task], places: int, random: np.random.RandomState
) -> Floats:
    seed = int(random.randint(2**62, dtype=np.int64))
    sides = zip(data.blocks, data.weights, coverages, strict=True)
    heats = [
        task(_race_block, data.reader, part, weights, coverage, seed, span.start, places)
        for (part, span), weights, coverage in sides
    ]
    return np.asarray(gather(_fastest, heats).rows)


def random_centres(data: Dataset, k: int, random: np.random.RandomState) -> Floats:
    rows = _race(data, [None] * len(data.weights), k, random)
    _starts.require_enough_weight(len(rows), k)
    return rows


def scalable_centres(data: Dataset, k: int, random: np.random.RandomState) -> Floats:
    reader, coverages = data.reader, [None] * len(data.weights)
    candidates = np.empty((0, data.blocks.d))
    for places in [1] + ROUNDS * [OVERSAMPLING * k]:
        if not len(drawn := _race(data, coverages, places, random)):
            break
        new = constant(drawn)
        updates = (
            task(_cover, reader, part, old, new, len(candidates))
            for part, old in zip(data.blocks.parts, coverages, strict=True)
        )
        coverages = list(dask.persist(*updates))
        candidates = np.concatenate([candidates, drawn])
    sides = zip(coverages, data.weights, strict=True)
    masses = gather(sum, [task(_masses, reader, *side, len(candidates)) for side in sides])
    candidates, masses = candidates[masses > 0], masses[masses > 0]
    if len(candidates) <= k:
        return np.resize(candidates, (k, data.blocks.d))
    metric: KMeansMetric = "cosine" if reader.spherical else "euclidean"
    return _kmeans.kmeans(
        candidates, k, sample_weight=masses, metric=metric, random_state=random
    ).centers
