"""What sets each cluster apart: its mean of each variable, or its share of each level."""

from typing import NamedTuple

import numpy as np

from fastclust import _input, _scaling
from fastclust._table import Column
from fastclust._types import Array, Floats, Indices
from fastclust.validity import _summaries
from fastclust.validity._partition import Partition, ratio

_DAY = np.timedelta64(1, "D")


class Contrast(NamedTuple):
    """Each array has a row for each group, and a column for each level, or one for a number."""

    level: Array
    mean: Floats
    sd: Floats
    share: Floats
    overall: Floats
    effect: Floats


def groups_of(partition: Partition) -> tuple[Indices, list[str]]:
    """Return each row's group, and the groups' names: the clusters, then -1 if any row has it."""
    groups = np.where(partition.codes < 0, partition.k, partition.codes)
    return groups, [*map(str, [*partition.names, -1][: groups.max() + 1])]


def _of_numbers(column: Column, groups: Indices, k: int) -> Contrast:
    present, level = ~column.missing, np.full(k, "")
    if column.kind == "time":
        means = _summaries.summarise(column, True, groups, k)["mean"]
        if means.dtype.kind == "M":
            level = np.where(np.isnat(means), "", np.datetime_as_string(means, "s"))
        values = (column.values[present] - np.zeros((), column.values.dtype)) / _DAY
    else:
        values = _input.numbers_of(column)[present]
    groups = groups[present]
    counts = np.bincount(groups, minlength=k)
    with np.errstate(all="ignore"):
        # From one of the values, and in units of the largest, a constant stays exact and
        # squares stay finite.
        finite = values[np.isfinite(values)]
        origin = finite[0] if len(finite) else 0.0
        unit = _scaling.unit_of(abs(finite).max(initial=0))
        values = values / unit - origin / unit
        mean = np.bincount(groups, values, k) / counts
        squares = np.bincount(groups, np.square(values - mean[groups]), k)
        sd = np.sqrt(squares / np.maximum(counts - 1, 0))
        overall = ratio(values.sum(), len(values))
        spread = np.sqrt(ratio(np.square(values - overall).sum(), len(values)))
        effect = (mean - overall) / (spread or 1.0)
        mean, overall = (origin / unit + mean) * unit, (origin / unit + overall) * unit
    fields = level, mean, sd * unit, np.full(k, np.nan), np.full(k, overall), effect
    return Contrast(*(field[:, None] for field in fields))


def _of_levels(column: Column, groups: Indices, k: int) -> Contrast:
    codes, present = column.factorized()[0], ~column.missing
    levels = [*map(str, _summaries.shown_levels(column))]
    _input.reserve(k * len(levels), 30)
    cells = groups[present] * len(levels) + codes[present].astype(np.int64)
    counts = np.bincount(cells, minlength=k * len(levels)).reshape(k, len(levels))
    share = ratio(counts, counts.sum(axis=1, keepdims=True))
    overall = ratio(counts.sum(axis=0), counts.sum())
    spread = np.sqrt(overall * (1 - overall))
    effect = (share - overall) / np.where(spread > 0, spread, 1)
    fields = np.broadcast_arrays(np.array(levels, str), np.nan, np.nan, share, overall, effect)
    return Contrast(*fields)


def contrast(column: Column, is_numeric: bool, groups: Indices, k: int) -> Contrast:
    return (_of_numbers if is_numeric else _of_levels)(column, groups, k)
