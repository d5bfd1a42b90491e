"""Fits each metric: a function from the data and the metric's keywords to a Measure."""

import math
import re
from collections.abc import Hashable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from fastclust import _containers, _input, _scaling, _table
from fastclust._bindings import core
from fastclust._types import Data, Floats
from fastclust.distance import _encoders, _gower, _moments
from fastclust.distance._measure import Measure


class Sample:
    """What a metric is fitted to: one table, or the two of `cdist`."""

    __slots__ = ("data", "job", "omit", "tables")

    def __init__(self, job: core.Job, data: Data, tables: list[Any], omit: bool) -> None:
        self.job = job
        self.data = data  # the first table, as the user gave it
        self.tables = tables
        self.omit = omit  # whether there are missing values to leave out

    @property
    def width(self) -> int:
        return int(self.tables[0].shape[1])

    @property
    def names(self) -> Sequence[Hashable] | None:
        return _containers.column_names(self.data)

    def stacked(self) -> Floats:
        self.job.require(8.0 * 3 * sum(table.size for table in self.tables))
        tables = self.tables
        return _input.native(
            self.job, tables[0] if len(tables) == 1 else np.concatenate(tables)
        )

    def weights(self, w: Any) -> Floats | None:
        return None if w is None else _input.column_weights(w, self.names or range(self.width))


def _undefined() -> Measure:
    """For rows of no columns, where this formula gives 0 / 0."""
    return Measure("braycurtis")


@cache
def _unweighted(formula: str, omit: bool) -> Measure:
    return Measure(formula, omit=omit)


def termwise(formula: str, sample: Sample, w: Any = None) -> Measure:
    if w is None:
        return _unweighted(formula, sample.omit)
    return Measure(formula, sample.weights(w), omit=sample.omit)


def minkowski(sample: Sample, p: float = 2.0, w: Any = None) -> Measure:
    if not p > 0:
        raise ValueError(f"p must be greater than 0, not {p}")
    special = {1: "cityblock", 2: "euclidean", 3: "minkowski_cube", math.inf: "chebyshev"}
    p = float(p)
    return Measure(special.get(p, "minkowski"), sample.weights(w), omit=sample.omit, p=p)


_COSINE = Measure("cosine", None, _encoders.plain_unit_rows, undefined="is all zeros")


def angular(centre: bool, sample: Sample, w: Any = None) -> Measure:
    weights = sample.weights(w)
    flaw = "is constant" if centre else _COSINE.undefined
    if sample.omit:
        formula = "pair_correlation" if centre else "pair_cosine"
        return Measure(formula, weights, _encoders.moderate_rows, omit=True)
    if sample.width == 0:
        return _undefined()
    if weights is None and not centre:
        return _COSINE
    return Measure(
        "cosine", None, partial(_encoders.unit_rows, weights, centre), undefined=flaw
    )


def spearman(sample: Sample) -> Measure:
    if sample.width == 0:
        return _undefined()
    return Measure("cosine", None, _encoders.unit_ranks, undefined="is constant")


def seuclidean(sample: Sample, V: Any = None, ddof: float = 1) -> Measure:
    _input.check_ddof(ddof)
    stacked = sample.stacked()
    _, _, counts, centre, spread = core.column_statistics(sample.job, stacked, ddof)
    if V is not None:
        if _containers.is_pandas(V):
            V = _input.by_column(V, sample.names or range(sample.width), np.nan, "V")
        spread = np.sqrt(_input.weight_vector(V, sample.width, "V", positive=True))
    elif len(stacked) > 1:
        if ddof >= len(stacked):
            raise ValueError(f"ddof must be below the {len(stacked)} rows, not {ddof}")
        _moments.require_spread(spread, sample.names)
    if sample.omit:  # every column counts the same in the rescaling
        return Measure(
            "euclidean", None, partial(_encoders.standardised, centre, spread), omit=True
        )
    if V is None:
        spread[counts < len(stacked)] = np.nan
    if V is None and spread.min(initial=1) > 1 / 32 and spread.max(initial=1) < 1e100:
        return Measure("euclidean", (1 / spread) ** 2)
    # Dividing by powers of two is exact, and leaves weights that cannot overflow.
    unit = _scaling.unit_of(spread)
    with np.errstate(divide="ignore"):
        return Measure(
            "euclidean", (unit / spread) ** 2, partial(_encoders.standardised, 0.0, unit)
        )


def mahalanobis(sample: Sample, VI: Any = None, ddof: float = 1) -> Measure:
    _input.check_ddof(ddof)
    stacked, d = sample.stacked(), sample.width
    if VI is None:
        if not np.isfinite(stacked).all():  # no covariance, so every distance is NaN
            return Measure("euclidean", np.full(d, np.nan))
        whiten = _moments.whitening(sample.job, stacked, ddof, sample.names)
        return Measure("euclidean", None, whiten)
    VI = _input.square_by_column(VI, sample.names or ())
    form = np.atleast_2d(np.asarray(VI, dtype=np.float64))
    if form.shape != (d, d) or not np.isfinite(form).all():
        raise ValueError(
            f"VI must be a finite matrix of shape {(d, d)}; got shape {form.shape}"
        )
    size = np.sqrt(np.abs(form.diagonal()))
    size[size == 0] = 1
    values, vectors = _moments.eigh((form + form.T) / 2 / size / size[:, None])
    values[(values < 0) & (values > -1e-12 * values.max(initial=0))] = 0
    factor = (vectors * np.sqrt(np.abs(values))).T * size
    centre = np.nan_to_num(
        _moments.centre_and_spread(sample.job, stacked, 0)[0], posinf=0, neginf=0
    )
    signs = np.sign(values) if (values < 0).any() else None
    return Measure("euclidean", signs, _moments.Projection(centre, 1.0, factor))


def jensenshannon(sample: Sample) -> Measure:
    return Measure("jensenshannon", None, _encoders.as_shares)


def hellinger(sample: Sample) -> Measure:
    if sample.width == 0:
        return _undefined()
    flaw = "has a negative value, or no positive one"
    return Measure("euclidean", None, _encoders.root_shares, undefined=flaw)


def haversine(sample: Sample) -> Measure:
    if sample.width != 2:
        raise ValueError(
            f"haversine needs 2 columns, latitude and longitude in radians, not {sample.width}"
        )
    first, second = (str(name).lower() for name in sample.names or (0, 1))
    if re.search("lon|lng", first) and "lat" in second and "lat" not in first:
        raise ValueError(
            f"haversine needs latitude and then longitude, but the columns are {sample.names}; "
            "swap them"
        )
    return Measure("haversine", None, _encoders.on_sphere)


def boolean(rule: str, sample: Sample, w: Any = None) -> Measure:
    if w is None and not sample.omit:
        return Measure(rule + "_bits", None, _encoders.as_bits, features=sample.width)
    if rule != "jaccard" and isinstance(sample.tables[0], core.SparseRows):
        raise ValueError(f"{rule} takes no w for sparse rows; jaccard and hamming do")
    return Measure(
        rule, sample.weights(w), partial(_encoders.as_flags, sample.omit), omit=sample.omit
    )


def mismatch(rule: str, sample: Sample, w: Any = None) -> Measure:
    if any(isinstance(table, _table.Table) for table in sample.tables):
        encoder = _gower.Encoder.nominal(sample.tables)
        return Measure(rule, sample.weights(w), encoder, omit=sample.omit)
    if (
        w is None
        and sample.tables[0].size > 4096
        and all(map(_encoders.is_binary, sample.tables))
    ):
        return Measure(rule + "_bits", None, _encoders.strictly_as_bits, features=sample.width)
    return termwise(rule, sample, w)


def gower(sample: Sample, kinds: Any = None, w: Any = None, ranges: Any = None) -> Measure:
    return _gower.fit(sample.tables, kinds, w, ranges)
