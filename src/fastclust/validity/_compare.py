"""How far two partitions of the same rows agree."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastclust import _calls, _labels
from fastclust._bindings import core
from fastclust._types import Array, Indices
from fastclust.validity._partition import Partition
from fastclust.validity._report import as_table

_MAX_SHOWN = 20  # clusters on either side of a printed table


class Overlaps(NamedTuple):
    """The cells of a contingency table that are not empty, by row and then column."""

    first: Indices
    second: Indices
    counts: Indices


def overlaps(first: Indices, second: Indices) -> Overlaps:
    """Count the rows that each two clusters share. Codes of -1 are left out."""
    both = (first >= 0) & (second >= 0)
    width = int(second.max(initial=0)) + 1
    cells, counts = np.unique(first[both] * width + second[both], return_counts=True)
    return Overlaps(cells // width, cells % width, counts)


def _groups(partition: Partition) -> tuple[Indices, list[Any]]:
    """Return codes and names in which the rows labelled -1, if any, are the first group."""
    if len(partition.rows) == len(partition.codes):
        return partition.codes, partition.names
    return partition.codes + 1, [-1, *partition.names]


def _pairs_within(sizes: Array) -> int:
    counts = sizes.astype(np.int64)
    return int((counts * (counts - 1) // 2).sum())


def _adjusted_rand(cells: Array, first: Array, second: Array) -> float:
    """Hubert and Arabie (1985), in Python's exact integers."""
    both, a, b = map(_pairs_within, (cells, first, second))
    if both == a == b:
        return 1.0
    pairs = _pairs_within(cells.sum(keepdims=True))
    return 2 * (both * pairs - a * b) / ((a + b) * pairs - 2 * a * b)


def _entropy(sizes: Array) -> float:
    shares = np.sort(sizes[sizes > 0]) / sizes.sum()
    return float(-(shares * np.log(shares)).sum())


def _normalized_mutual_info(cells: Array, first: Array, second: Array) -> float:
    apart = _entropy(first) + _entropy(second)
    return max(0.0, 2 * (apart - _entropy(cells)) / apart) if apart else 1.0


def _best_matching(gains: Array) -> Indices:
    """Return the row matched to each column, or -1, for the greatest total gain.

    The Hungarian method, by shortest augmenting paths. There must be no more rows than columns.
    """
    n_rows, n_columns = gains.shape
    owners = np.full(n_columns, -1)
    row_prices, column_prices = np.zeros(n_rows), np.zeros(n_columns)
    for new_row in range(n_rows):
        lengths = np.full(n_columns, np.inf)
        previous = np.full(n_columns, -1)
        is_settled = np.zeros(n_columns, dtype=bool)
        row, column, length = new_row, -1, 0.0
        while row >= 0:
            offers = length - gains[row] - row_prices[row] - column_prices
            is_shorter = (offers < lengths) & ~is_settled
            lengths[is_shorter] = offers[is_shorter]
            previous[is_shorter] = column
            # Lengths are whole numbers, so the half only makes a free column win a tie.
            column = int(np.where(is_settled, np.inf, lengths + 0.5 * (owners >= 0)).argmin())
            is_settled[column] = True
            row, length = owners[column], lengths[column]
        passed = is_settled & (owners >= 0)
        row_prices[new_row] += length
        row_prices[owners[passed]] += length - lengths[passed]
        column_prices[passed] -= length - lengths[passed]
        while column >= 0:
            before = previous[column]
            owners[column] = new_row if before < 0 else owners[before]
            column = before
    return owners


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The agreement of two partitions, a and b.

    Attributes
    ----------
    adjusted_rand : float
        1 for the same partition, and 0 on average for unrelated ones.
    normalized_mutual_info : float
        The mutual information over the mean of the two entropies, from 0 to 1.
    """

    adjusted_rand: float
    normalized_mutual_info: float
    _a: Partition
    _b: Partition

    @cached_property
    def table(self) -> Indices:
        """The rows shared by each label of a (down) and of b (across): -1, then the rest sorted."""
        (a, a_names), (b, b_names) = _groups(self._a), _groups(self._b)
        job = core.Job(advice="The two indices need no table.")
        table = job.empty((len(a_names), len(b_names)), np.int64)
        table.fill(0)
        cells = overlaps(a, b)
        table[cells.first, cells.second] = cells.counts
        return table

    @cached_property
    def matched(self) -> Array:
        """b's labels, renamed one to one so that as many rows as can be have a's label.

        Clusters left over get the integers after a's greatest, and -1 stays.
        """
        a, b = self._a, self._b
        n_down, n_across = self.table.shape
        clusters = self.table[n_down - a.k :, n_across - b.k :]
        if a.k <= b.k:
            partners = _best_matching(clusters)
        else:
            owners = _best_matching(clusters.T)
            partners = np.argsort(owners)[a.k - b.k :]
        n_extra = int(np.count_nonzero(partners < 0))
        partners[partners < 0] = a.k + np.arange(n_extra)
        numbers = (x for x in a.names if isinstance(x, int | float | np.integer | np.floating))
        taken = [int(x) for x in numbers if math.isfinite(x)]
        first_free = max([-1, *taken]) + 1
        names = [*a.names, *range(first_free, first_free + n_extra)]
        return _labels.decoded(np.append(partners, -1)[b.codes], names)

    def __repr__(self) -> str:
        down, across = _groups(self._a)[1], _groups(self._b)[1]
        lines = [
            f"Comparison(adjusted_rand={self.adjusted_rand:.4g}, "
            f"normalized_mutual_info={self.normalized_mutual_info:.4g})"
        ]
        if max(len(down), len(across)) <= _MAX_SHOWN:
            columns = zip(across, self.table.T, strict=True)
            lines.append(as_table([("a \\ b", down), *columns]))
        return "\n".join(lines)


@_calls.suggests_keywords
def compare(a: Any, b: Any) -> Comparison:
    """Measure how far two partitions of the same rows agree, whatever their clusters are called.

    Parameters
    ----------
    a, b : sequence of length n
        Any hashable values. The rows labelled -1 count as one more group, as in scikit-learn,
        so that a partition gains nothing by setting rows aside. Two labelled Series are matched
        by index, and results follow the order of `a`.

    Returns
    -------
    Comparison
    """
    first, second = Partition(a), Partition(_labels.aligned(b, a, "b", "a"))
    if len(first.codes) != len(second.codes):
        raise ValueError(
            f"a and b must label the same rows, but a has {len(first.codes)} labels and b has "
            f"{len(second.codes)}"
        )
    cells = overlaps(_groups(first)[0], _groups(second)[0])
    if not len(cells.counts):
        raise ValueError("a and b are empty, so nothing can be compared")
    margins = np.bincount(cells.first, cells.counts), np.bincount(cells.second, cells.counts)
    return Comparison(
        _adjusted_rand(cells.counts, *margins),
        _normalized_mutual_info(cells.counts, *margins),
        first,
        second,
    )
