"""The metrics by name. Each is a function from the data and its keywords to a Measure."""

import inspect
import math
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from fastclust import _calls, _containers, _input, _observations, _table, _text
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, Metric
from fastclust.distance import _gower, _kinds, _moments
from fastclust.distance._measure import Measure


class Sample:
    """What a metric is fitted to: one table, or the two of `cdist`."""

    __slots__ = ("data", "job", "omit", "tables")

    def __init__(self, job: core.Job, data: Data, tables: list[Any], omit: bool) -> None:
        self.job, self.data, self.tables, self.omit = job, data, tables, omit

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

    def cannot_omit(self, metric: str) -> None:
        if self.omit:
            raise ValueError(f'{metric} needs whole rows, so nan_policy cannot be "omit"')


def _termwise(formula: str, sample: Sample, w: Any = None) -> Measure:
    return Measure(formula, None if w is None else sample.weights(w), omit=sample.omit)


def _minkowski(sample: Sample, p: float = 2.0, w: Any = None) -> Measure:
    if not p > 0:
        raise ValueError(f"p must be greater than 0, not {p}")
    special = {1: "cityblock", 2: "euclidean", 3: "minkowski_cube", math.inf: "chebyshev"}
    p = float(p)
    return Measure(special.get(p, "minkowski"), sample.weights(w), omit=sample.omit, p=p)


def _unit_rows(weights: Floats | None, centre: bool, job: core.Job, matrix: Array) -> Floats:
    return core.unit_rows(job, _input.native(job, matrix), weights, centre)


def _at_most_one(job: core.Job, matrix: Array) -> Floats:
    """Scale each row exactly, so that the core's moments cannot overflow."""
    _input.reserve(matrix.size, 3)
    rows = _input.native(job, matrix)
    largest = np.fmax.reduce(np.abs(rows), axis=1, keepdims=True, initial=0)
    return np.asarray(np.ldexp(rows, -np.frexp(largest)[1]))


def _angular(centre: bool, sample: Sample, w: Any = None) -> Measure:
    weights = sample.weights(w)
    flaw = "is constant" if centre else "is all zeros"
    if sample.omit:
        formula = "pair_correlation" if centre else "pair_cosine"
        return Measure(formula, weights, _at_most_one, omit=True)
    if sample.width == 0:
        return Measure("braycurtis")  # NaN throughout
    return Measure("cosine", None, partial(_unit_rows, weights, centre), undefined=flaw)


def _standardised(centre: Floats | float, unit: Floats, job: core.Job, matrix: Array) -> Floats:
    with np.errstate(all="ignore"):
        return _input.native(job, (matrix - centre) / unit)


def _seuclidean(sample: Sample, V: Any = None, ddof: float = 1) -> Measure:
    _input.check_ddof(ddof)
    stacked = sample.stacked()
    _, _, counts, centre, spread = core.column_statistics(sample.job, stacked, ddof)
    if V is not None:
        spread = np.sqrt(_input.weight_vector(V, sample.width, "V", positive=True))
    elif len(stacked) > 1:
        if ddof >= len(stacked):
            raise ValueError(f"ddof must be below the {len(stacked)} rows, not {ddof}")
        _moments.require_spread(spread, sample.names)
    if sample.omit:  # every column counts the same in the rescaling
        return Measure("euclidean", None, partial(_standardised, centre, spread), omit=True)
    if V is None:
        spread[counts < len(stacked)] = np.nan
    if V is None and spread.min(initial=1) > 1 / 32 and spread.max(initial=1) < 1e100:
        return Measure("euclidean", (1 / spread) ** 2)
    # Dividing by powers of two is exact, and leaves weights that cannot overflow.
    unit = np.ldexp(0.5, np.frexp(spread)[1])
    with np.errstate(divide="ignore"):
        return Measure("euclidean", (unit / spread) ** 2, partial(_standardised, 0.0, unit))


def _mahalanobis(sample: Sample, VI: Any = None, ddof: float = 1) -> Measure:
    sample.cannot_omit("mahalanobis")
    _input.check_ddof(ddof)
    stacked, d = sample.stacked(), sample.width
    if VI is None:
        if not np.isfinite(stacked).all():  # no covariance, so every distance is NaN
            return Measure("euclidean", np.full(d, np.nan))
        whiten = _moments.whitening(sample.job, stacked, ddof, sample.names)
        return Measure("euclidean", None, whiten)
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


def _as_shares(job: core.Job, matrix: Array) -> Floats:
    _input.reserve(matrix.size, 3)
    rows = _input.native(job, matrix)
    with np.errstate(all="ignore"):
        totals = rows.sum(axis=1, keepdims=True)
        improper = (totals == 0) | (rows < 0).any(axis=1, keepdims=True)
        return np.where(improper, -1.0, rows / totals)  # which the core puts at infinity


def _jensenshannon(sample: Sample) -> Measure:
    sample.cannot_omit("jensenshannon")
    return Measure("jensenshannon", None, _as_shares)


def _as_bits(job: core.Job, matrix: Array) -> Floats:
    n, d = matrix.shape
    words = np.zeros((n, -(-d // 64) * 8), dtype=np.uint8)
    words[:, : -(-d // 8)] = np.packbits(matrix.astype(bool, copy=False), axis=1)
    return words.view(np.float64)


def _as_flags(keep_gaps: bool, job: core.Job, matrix: Array) -> Floats:
    flags = _input.native(job, matrix != 0)
    if keep_gaps:
        flags[np.isnan(matrix)] = np.nan
    return flags


def _boolean(rule: str, sample: Sample, w: Any = None) -> Measure:
    if w is None and not sample.omit:
        return Measure(rule + "_bits", None, _as_bits, features=sample.width)
    return Measure(rule, sample.weights(w), partial(_as_flags, sample.omit), omit=sample.omit)


def _is_binary(matrix: Array) -> bool:
    return matrix.dtype == bool or all(
        ((part == 0) | (part == 1)).all() for part in (matrix[:1], matrix)
    )


def _strictly_as_bits(job: core.Job, matrix: Any) -> Floats:
    if isinstance(matrix, _table.Table) or not _is_binary(matrix):
        raise ValueError("the metric was fitted to 0s and 1s, but these rows hold other values")
    return _as_bits(job, matrix)


def _mismatch(rule: str, sample: Sample, w: Any = None) -> Measure:
    if any(isinstance(table, _table.Table) for table in sample.tables):
        encoder = _gower.Encoder.nominal(sample.tables)
        return Measure(rule, sample.weights(w), encoder, omit=sample.omit)
    if w is None and sample.tables[0].size > 4096 and all(map(_is_binary, sample.tables)):
        return Measure(rule + "_bits", None, _strictly_as_bits, features=sample.width)
    return _termwise(rule, sample, w)


def _gower_metric(
    sample: Sample, kinds: Any = None, w: Any = None, ranges: Any = None
) -> Measure:
    return _gower.fit(sample.tables, kinds, w, ranges)


def _reaches_2_to_53(array: Array) -> bool:
    if array.itemsize < 8 or not array.size:
        return False
    if array.dtype == np.int64 and array.view(np.uint64).max() < 2**53:  # one pass, not two
        return False
    return max(float(np.fmax.reduce(array, None)), -float(np.fmin.reduce(array, None))) >= 2**53


def _numbers_or_table(data: Data) -> Array | _table.Table:
    array = _input.plain_array(data)
    if array is None:
        return _table.read_table(data)
    _containers.require_two_axes(array, data)
    may_hold_integers = array.dtype.kind in "iu" or array is not data
    if may_hold_integers and _reaches_2_to_53(array):
        return _table.read_table(data)  # which keeps apart the integers that floats would not
    return array


class Definition:
    def __init__(
        self,
        names: str,
        fit: Callable[..., Measure],
        read: Callable[[Data], Any] = _input.real_matrix,
    ) -> None:
        self.name, *self.aliases = names.split()
        self.fit, self.read = fit, read

    @cached_property
    def keywords(self) -> list[str]:
        return [*inspect.signature(self.fit).parameters, "nan_policy"][1:]

    @property
    def matches_names(self) -> bool:
        """Whether it takes columns of any type, and so matches two frames' columns by name."""
        return self.read is not _input.real_matrix

    def check_keywords(self, keywords: dict[str, Any]) -> None:
        if unknown := [keyword for keyword in keywords if keyword not in self.keywords]:
            note = f" The metric {self.name} takes {', '.join(self.keywords)}."
            raise _calls.unknown_keyword(unknown[0], self.keywords, note)


# Metrics that are the core's formula of the same name, on the rows as they are.
AS_IS = frozenset({"euclidean", "sqeuclidean", "cityblock"})
NEED_WHOLE_ROWS = frozenset({"mahalanobis", "jensenshannon"})
_DEFINITIONS = (
    Definition("euclidean euclid eu e", partial(_termwise, "euclidean")),
    Definition("sqeuclidean sqeuclid sqe", partial(_termwise, "sqeuclidean")),
    Definition("cityblock cblock cb c manhattan", partial(_termwise, "cityblock")),
    Definition("chebyshev chebychev cheby cheb ch", partial(_termwise, "chebyshev")),
    Definition("canberra", partial(_termwise, "canberra")),
    Definition("braycurtis", partial(_termwise, "braycurtis")),
    Definition("minkowski mi m pnorm", _minkowski),
    Definition("cosine cos", partial(_angular, False)),
    Definition("correlation co", partial(_angular, True)),
    Definition("seuclidean se s", _seuclidean),
    Definition("mahalanobis mahal mah", _mahalanobis),
    Definition("jensenshannon js", _jensenshannon),
    Definition("hamming matching hamm ha h", partial(_mismatch, "hamming"), _numbers_or_table),
    Definition("mismatches", partial(_mismatch, "mismatches"), _numbers_or_table),
    Definition("jaccard jacc ja j", partial(_boolean, "jaccard")),
    Definition("dice", partial(_boolean, "dice")),
    Definition("rogerstanimoto", partial(_boolean, "rogerstanimoto")),
    Definition("russellrao", partial(_boolean, "russellrao")),
    Definition("sokalsneath", partial(_boolean, "sokalsneath")),
    Definition("yule", partial(_boolean, "yule")),
    Definition("gower", _gower_metric, _table.read_table),
)
BY_NAME = {name: entry for entry in _DEFINITIONS for name in (entry.name, *entry.aliases)}


def look_up(metric: object) -> Definition:
    if not isinstance(metric, str):
        raise TypeError(f"metric must be a name or a function, not {metric!r}")
    if found := BY_NAME.get(metric) or BY_NAME.get(metric.lower()):
        return found
    if metric == "precomputed":
        raise ValueError(
            "this function needs observations, so it takes no precomputed distances"
        )
    known = sorted(entry.name for entry in _DEFINITIONS)
    raise ValueError(
        f"Unknown Distance Metric: {metric!r}.{_calls.nearest(metric, known)} "
        f"The metrics are {', '.join(known)}"
    )


def reject_keywords(keywords: dict[str, Any]) -> None:
    """Refuse keywords that come with distances, which no metric is there to take."""
    for keyword in keywords:
        if not any(keyword in entry.keywords for entry in _DEFINITIONS):
            raise _calls.unknown_keyword(keyword, ())
    if keywords:
        raise TypeError(f"{[*keywords]} apply to observations, but y holds distances already")


def prefer_name(function: Callable[..., float], keywords: dict[str, Any]) -> Metric:
    """Swap one of SciPy's own functions for its name, which is faster and estimates V and VI."""
    name = getattr(function, "__name__", "")
    is_scipys = getattr(function, "__module__", None) == "scipy.spatial.distance"
    if is_scipys and name in BY_NAME and set(keywords) <= set(BY_NAME[name].keywords):
        return cast(Metric, name)
    return function


def missing_cells(table: Array | _table.Table) -> Array:
    if isinstance(table, _table.Table):
        return _input.stack([column.missing for column in table.columns], table.n_rows) > 0
    return np.asarray(np.isnan(table))


def overlooked_rows(measure: Measure, table: Array | _table.Table) -> Array | None:
    """Return a mask of the rows whose missing values the core would not propagate, if any."""
    if not measure.is_blind_to_nan:
        return None
    if isinstance(table, np.ndarray) and not _input.has_nan(table):
        return None
    rows = np.asarray(missing_cells(table).any(axis=1))
    return rows if rows.any() else None


def propagate_nan(measure: Measure, table: Array | _table.Table, distances: Array) -> None:
    """Mend distances that have a row for each row of the table."""
    if (rows := overlooked_rows(measure, table)) is not None:
        distances[rows] = np.nan


def apply_nan_policy(policy: str, data: Sequence[Data], tables: list[Any]) -> bool:
    """Return whether there is anything to omit."""
    if policy not in ("raise", "omit"):
        raise ValueError(f'nan_policy must be "propagate", "raise" or "omit", not {policy!r}')
    for original, table in zip(data, tables, strict=True):
        if (missing := missing_cells(table)).any():
            if policy == "omit":
                return True
            cell = _input.describe_cell(original, *map(int, np.argwhere(missing)[0]))
            raise ValueError(f'{cell} is missing (NaN), and nan_policy is "raise"')
    return False


def _are_reordered(first: Data, second: Data) -> bool:
    a, b = _containers.column_names(first), _containers.column_names(second)
    return a is not None and b is not None and a != b and set(a) == set(b)


def require_same_width(a: Any, b: Any) -> None:
    if a.shape[1] != b.shape[1]:
        raise ValueError(
            f"XA and XB must have the same number of columns, not {a.shape[1]} and {b.shape[1]}"
        )


def _advise(error: ValueError, data: Sequence[Data], switch: str) -> None:
    """Raise a fuller error, if there is a metric that could read the tables."""
    for table in data:
        _containers.require_readable(table)
        if _input.is_flat(table) and _text.has_text(_containers.as_list(table)[:1]):
            raise ValueError(
                "the input is one sequence of strings; to compare them letter by letter, pass "
                f'[list(s) for s in X] with {switch}metric="hamming"'
            ) from None
    if isinstance(error, _input.NotNumbersError) and error.suits_gower:
        raise ValueError(f'{error}, or pass {switch}metric="gower"') from None


def _warn_of_suspects(name: str, data: Data, table: Any, keywords: dict[str, Any]) -> None:
    if name == "gower":
        _kinds.warn_of_suspects(table, keywords.get("kinds"), keywords.get("w"))
    elif isinstance(table, np.ndarray) and keywords.get("w") is None:
        _observations.warn_of_counters(table, data)


def fit(
    job: core.Job,
    metric: object,
    data: Sequence[Data],
    keywords: dict[str, Any],
    *,
    switch: str = "",
    warn: bool = True,
) -> tuple[Measure, list[Any]]:
    """Read each of `data`, and fit the metric to them together.

    `switch` is what else the caller needs in order to take another metric, for advice that
    names one: such as ``'method="average" and '``.
    """
    definition = look_up(metric)
    if keywords:
        definition.check_keywords(keywords)
    read = definition.read
    if read is _numbers_or_table and len(data) > 1 and _are_reordered(*data):
        read = _table.read_table  # which matches columns by name, whatever their dtypes
    try:
        tables = [*map(read, data)]
    except ValueError as error:
        _advise(error, data, switch)
        raise
    if len(tables) > 1 and definition.name != "gower":  # which names the columns at fault
        require_same_width(*tables)
    omit = False
    if "nan_policy" in keywords:
        keywords = dict(keywords)
        policy = keywords.pop("nan_policy")
        omit = policy != "propagate" and apply_nan_policy(policy, data, tables)
    measure = definition.fit(Sample(job, data[0], tables, omit), **keywords)
    if warn and tables[0] is not data[0]:
        _warn_of_suspects(definition.name, data[0], tables[0], keywords)
    return measure, tables
