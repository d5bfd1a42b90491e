"""Summaries of one column within each of several groups of rows, skipping missing values."""

import numpy as np

from fastclust import _input
from fastclust._table import Column
from fastclust._types import Array, Floats, Indices
from fastclust.validity._partition import ratio


def _sorted_by_group(values: Array, groups: Indices) -> Array:
    order = np.argsort(values)
    narrow = groups[order].astype(np.min_scalar_type(groups.max(initial=0)))  # for radix sort
    return values[order[np.argsort(narrow, kind="stable")]]


def _mean_and_median(values: Floats, groups: Indices, k: int) -> tuple[Floats, Floats]:
    counts = np.bincount(groups, minlength=k)
    starts = np.where(counts > 0, np.cumsum(counts) - counts, len(values))
    ordered = np.append(_sorted_by_group(values, groups), np.nan)
    low, high = ordered[starts + np.maximum(counts - 1, 0) // 2], ordered[starts + counts // 2]
    with np.errstate(all="ignore"):
        median = np.where(low == high, low, low / 2 + high / 2)
        origin = np.where(np.isfinite(median), median, 0)  # which keeps a constant exact
        mean = origin + np.bincount(groups, values - origin[groups], k) / counts
    return mean, median


def _of_times(times: Array, groups: Indices, k: int) -> list[Array]:
    times = times.astype(np.result_type(times, np.dtype(f"{times.dtype.kind}8[us]")))
    origin = times.min() if len(times) else np.zeros((), times.dtype)
    gaps = times - origin
    summaries = _mean_and_median(gaps.astype(np.float64), groups, k)
    return [origin + summary.round().astype(gaps.dtype) for summary in summaries]


def _mode(column: Column, groups: Indices, k: int) -> tuple[Array, Floats]:
    """Of tied values, the mode is the one that the group meets first."""
    codes, levels = column.factorized()
    keys = groups * len(levels) + codes[~column.missing].astype(np.int64)
    keys, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    owners, codes = np.divmod(keys, max(len(levels), 1))
    order = np.lexsort((firsts, -counts, owners))
    winners = order[np.unique(owners[order], return_index=True)[1]]
    modes = np.full(k, None)
    for group, code in zip(owners[winners], codes[winners], strict=True):
        modes[group] = bool(levels[code]) if column.kind == "boolean" else levels[code]
    most = np.bincount(owners[winners], counts[winners], k)
    return modes, ratio(most, np.bincount(groups, minlength=k))


def summarise(column: Column, numeric: bool, groups: Indices, k: int) -> dict[str, Array]:
    missing = column.missing
    gaps = ratio(np.bincount(groups[missing], minlength=k), np.bincount(groups, minlength=k))
    groups = groups[~missing]
    if not numeric:
        modes, shares = _mode(column, groups, k)
        return {"mode": modes, "mode_share": shares, "missing": gaps}
    if column.kind == "time":
        mean, median = _of_times(column.values[~missing], groups, k)
    else:
        mean, median = _mean_and_median(_input.numbers_of(column)[~missing], groups, k)
    return {"mean": mean, "median": median, "missing": gaps}
