"""A metric fitted to its data: what the core needs to compute distances."""

from collections.abc import Callable
from typing import Any, TypeAlias

from fastclust import _input
from fastclust._bindings import core
from fastclust._types import Array, Floats

Rows: TypeAlias = Array | core.SparseRows

# These formulas compare or count, so they may give a number even for a row with a missing value.
_BOOLEAN = {"jaccard", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"}
_COUNTS = {"hamming", "mismatches", *_BOOLEAN}
_BLIND_TO_NAN = {"chebyshev", "jensenshannon", *_COUNTS, *(f"{name}_bits" for name in _COUNTS)}


def as_floats(job: core.Job, matrix: Rows, keep_float32: bool = False) -> Rows:
    if isinstance(matrix, core.SparseRows):
        return matrix
    return _input.native(job, matrix, keep_float32=keep_float32)


class Measure:
    """One of the core's formulas, its parameters, and how a table becomes its rows.

    Whatever was estimated (ranges, levels, a covariance) is fixed in `encode`, so a row's
    encoding never depends on the rows that come with it. Calls may share a measure.
    """

    __slots__ = ("encode", "features", "formula", "omit", "p", "undefined", "weights")

    def __init__(
        self,
        formula: str,
        weights: Floats | None = None,
        encode: Callable[[core.Job, Any], Any] = as_floats,
        *,
        omit: bool = False,
        p: float = 2.0,
        features: int | None = None,
        undefined: str = "",
    ) -> None:
        self.formula = formula
        self.weights = weights
        self.encode = encode
        self.omit = omit
        self.p = p
        self.features = features  # where they are packed several to a column
        self.undefined = undefined  # what is wrong with a row that encodes to NaN

    @property
    def is_blind_to_nan(self) -> bool:
        return self.formula in _BLIND_TO_NAN and not self.omit

    def over(self, rows: Rows, to_search: bool = False) -> core.Source:
        features = rows.shape[1] if self.features is None else self.features
        return core.computed(
            rows, self.formula, self.weights, self.p, features, self.omit, to_search
        )

    def source_of(self, job: core.Job, table: Any, to_search: bool = False) -> core.Source:
        """Encode a table. The neighbour searches read float32 rows without a wider copy."""
        if to_search and self.encode is as_floats:
            return self.over(as_floats(job, table, keep_float32=True), to_search)
        return self.over(self.encode(job, table))
