"""Summaries of one column within each of several groups of rows, skipping missing values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastclust import _input
from fastclust._table import Column
from fastclust._types import Array, Floats, Indices
from fastclust.validity._partition import ratio


def _middles(values: Array, groups: Indices, counts: Indices) -> tuple[Array, Array]:
    """Return each group's two middle values, or zeros if it is empty."""
    starts = np.where(counts > 0, np.cumsum(counts) - counts, len(values))
    narrow = groups.astype(np.min_scalar_type(len(counts)))  # for radix sort
    ordered = np.append(values[np.argsort(narrow, kind="stable")], 0)
    for start, count in zip(starts[counts > 1], counts[counts > 1], strict=True):
        ordered[start : start + count].sort()
    return ordered[starts + np.maximum(counts - 1, 0) // 2], ordered[starts + counts // 2]


def medians(values: Floats, groups: Indices, counts: Indices) -> Floats:
    low, high = _middles(values, groups, counts)
    with np.errstate(all="ignore"):
        return np.where(counts > 0, np.where(low == high, low, low / 2 + high / 2), np.nan)


def _of_numbers(values: Floats, groups: Indices, counts: Indices) -> list[Array]:
    median = medians(values, groups, counts)
    with np.errstate(all="ignore"):
        origin = np.where(np.isfinite(median), median, 0)  # which keeps a constant exact
        mean = origin + np.bincount(groups, values - origin[groups], len(counts)) / counts
    return [mean, median]


def _of_times(times: Array, groups: Indices, counts: Indices) -> list[Array]:
    """Work in halves: the gap between two dates need not fit 64 bits, nor a date a float."""
    dtype = np.result_type(times, np.dtype(f"{times.dtype.kind}8[us]"))
    ticks = times.astype(dtype).astype(np.int64)
    low, high = _middles(ticks, groups, counts)
    median = low // 2 + high // 2 + (low & high & 1)
    origins = median[groups]
    gaps = 2.0 * (ticks // 2 - origins // 2) + (ticks % 2 - origins % 2)
    shifts = np.bincount(groups, gaps, len(counts)) / np.maximum(counts, 1)
    mean, nat = median + shifts.round().astype(np.int64), np.array("NaT", dtype)
    return [np.where(counts > 0, summary.astype(dtype), nat) for summary in (mean, median)]


def shown_levels(column: Column) -> Sequence[Any]:
    """Return the levels in the type that they had in the user's table."""
    levels = column.factorized()[1]
    if column.kind == "boolean":
        return [*map(bool, levels)]
    if column.kind == "number" and all(x % 1 == 0 and abs(x) <= 2**53 for x in levels):
        return [*map(int, levels)]  # codes, which were read as floats
    return levels


def _mode(column: Column, groups: Indices, present: Indices) -> tuple[Array, Floats]:
    """Of tied values, the mode is the one that the group meets first."""
    codes, levels, k = column.factorized()[0], shown_levels(column), len(present)
    keys = groups * len(levels) + codes[~column.missing].astype(np.int64)
    keys, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    owners, codes = np.divmod(keys, max(len(levels), 1))
    order = np.lexsort((firsts, -counts, owners))
    winners = order[np.unique(owners[order], return_index=True)[1]]
    modes = np.full(k, None)
    for group, code in zip(owners[winners], codes[winners], strict=True):
        modes[group] = levels[code]
    most = np.bincount(owners[winners], counts[winners], k)
    return modes, ratio(most, present)


def summarise(column: Column, numeric: bool, groups: Indices, k: int) -> dict[str, Array]:
    missing = column.missing
    gaps = ratio(np.bincount(groups[missing], minlength=k), np.bincount(groups, minlength=k))
    groups = groups[~missing]
    counts = np.bincount(groups, minlength=k)
    if not numeric:
        modes, shares = _mode(column, groups, counts)
        return {"mode": modes, "mode_share": shares, "missing": gaps}
    if column.kind == "time":
        mean, median = _of_times(column.values[~missing], groups, counts)
    else:
        mean, median = _of_numbers(_input.numbers_of(column)[~missing], groups, counts)
    return {"mean": mean, "median": median, "missing": gaps}
