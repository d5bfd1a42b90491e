"""The metrics by name, with their traits, and how a call's tables are read for one."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial
from typing import Any, TypeAlias, cast

import numpy as np

from fastclust import _calls, _containers, _input, _observations, _sparse, _table, _text
from fastclust._bindings import core
from fastclust._types import Array, Data, Metric
from fastclust.distance import _encoders, _fits, _kinds
from fastclust.distance._fits import Sample as Sample
from fastclust.distance._measure import Measure

AnyTable: TypeAlias = Array | core.SparseRows | _table.Table

# Models that version 0.1 pickled look for their encoders here.
_as_bits = _encoders.as_bits
_as_flags = _encoders.as_flags
_as_shares = _encoders.as_shares
_at_most_one = _encoders.moderate_rows
_standardised = _encoders.standardised
_strictly_as_bits = _encoders.strictly_as_bits
_unit_rows = _encoders.unit_rows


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


@dataclass
class Definition:
    name: str
    fit: Callable[..., Measure]
    aliases: str = ""
    _: KW_ONLY
    read: Callable[[Data], Any] = _input.real_matrix  # for dense tables
    takes_sparse: bool = False
    needs_whole_rows: bool = False  # so that missing values cannot be omitted
    ignores_shifts: bool = False  # of a column, whatever its keywords

    @cached_property
    def keywords(self) -> list[str]:
        return [*inspect.signature(self.fit).parameters, "nan_policy"][1:]

    @property
    def matches_names(self) -> bool:
        """Whether it takes columns of any type, and so matches two frames' columns by name."""
        return self.read is not _input.real_matrix

    @cached_property
    def weighs_kinds(self) -> bool:
        """Whether it treats each column by its kind, and so checks the columns itself."""
        return self.read is _table.read_table

    def check_keywords(self, keywords: dict[str, Any]) -> None:
        unknown = [keyword for keyword in keywords if keyword not in self.keywords]
        if unknown:
            note = f" The metric {self.name} takes {', '.join(self.keywords)}."
            raise _calls.unknown_keyword(unknown[0], self.keywords, note)


def _termwise(name: str, aliases: str = "", *, ignores_shifts: bool = False) -> Definition:
    """Define a metric that is the core's formula of that name, on the rows as they are."""
    fit = partial(_fits.termwise, name)
    return Definition(name, fit, aliases, takes_sparse=True, ignores_shifts=ignores_shifts)


def _mismatch(name: str, aliases: str = "") -> Definition:
    fit = partial(_fits.mismatch, name)
    return Definition(name, fit, aliases, read=_numbers_or_table, takes_sparse=True)


def _boolean(name: str, aliases: str = "") -> Definition:
    return Definition(name, partial(_fits.boolean, name), aliases, takes_sparse=True)


_DEFINITIONS = (
    _termwise("euclidean", "euclid eu e", ignores_shifts=True),
    _termwise("sqeuclidean", "sqeuclid sqe", ignores_shifts=True),
    _termwise("cityblock", "cblock cb c manhattan", ignores_shifts=True),
    _termwise("chebyshev", "chebychev cheby cheb ch"),
    _termwise("canberra"),
    _termwise("braycurtis"),
    Definition("minkowski", _fits.minkowski, "mi m pnorm", takes_sparse=True),
    Definition("cosine", partial(_fits.angular, False), "cos", takes_sparse=True),
    Definition("correlation", partial(_fits.angular, True), "co pearson"),
    Definition("spearman", _fits.spearman, needs_whole_rows=True),
    Definition("seuclidean", _fits.seuclidean, "se s"),
    Definition("mahalanobis", _fits.mahalanobis, "mahal mah", needs_whole_rows=True),
    Definition("jensenshannon", _fits.jensenshannon, "js", needs_whole_rows=True),
    Definition("hellinger", _fits.hellinger, takes_sparse=True, needs_whole_rows=True),
    Definition("haversine", _fits.haversine, needs_whole_rows=True),
    _mismatch("hamming", "matching hamm ha h"),
    _mismatch("mismatches"),
    _boolean("jaccard", "jacc ja j tanimoto"),
    _boolean("dice"),
    _boolean("rogerstanimoto"),
    _boolean("russellrao"),
    _boolean("sokalsneath"),
    _boolean("yule"),
    Definition("gower", _fits.gower, read=_table.read_table),
)
BY_NAME = {
    name: entry for entry in _DEFINITIONS for name in (entry.name, *entry.aliases.split())
}


def look_up(metric: object) -> Definition:
    if not isinstance(metric, str):
        raise TypeError(f"metric must be a name or a function, not {metric!r}")
    found = BY_NAME.get(metric) or BY_NAME.get(metric.lower())
    if found:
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


def is_called(metric: object, name: str) -> bool:
    """Whether the metric is the built-in of this name, under any of its spellings."""
    return isinstance(metric, str) and BY_NAME.get(metric.lower()) is BY_NAME[name]


def reject_keywords(keywords: dict[str, Any]) -> None:
    """Refuse keywords that come with distances, which no metric is there to take."""
    for keyword in keywords:
        if not any(keyword in entry.keywords for entry in _DEFINITIONS):
            raise _calls.unknown_keyword(keyword, ())
    if keywords:
        raise TypeError(f"{[*keywords]} apply to observations, but y holds distances already")


def prefer_name(function: Metric, keywords: dict[str, Any]) -> Metric:
    """Swap one of SciPy's own functions for its name, which is faster and estimates V and VI."""
    if not callable(function):
        return function
    name = getattr(function, "__name__", "")
    is_scipys = getattr(function, "__module__", None) == "scipy.spatial.distance"
    if is_scipys and name in BY_NAME and set(keywords) <= set(BY_NAME[name].keywords):
        return cast(Metric, name)
    return function


def missing_cells(table: AnyTable) -> Array:
    """Return a mask. For sparse rows it has one column, which stands for all."""
    if isinstance(table, core.SparseRows):
        return _sparse.rows_with(table, np.isnan(table.values))[:, None]
    if isinstance(table, _table.Table):
        return _input.stack([column.missing for column in table.columns], table.n_rows) > 0
    return np.asarray(np.isnan(table))


def overlooked_rows(measure: Measure, table: AnyTable) -> Array | None:
    """Return a mask of the rows whose missing values the core would not propagate, if any."""
    if not measure.is_blind_to_nan:
        return None
    if isinstance(table, np.ndarray) and not _input.has_nan(table):
        return None
    rows = np.asarray(missing_cells(table).any(axis=1))
    return rows if rows.any() else None


def propagate_nan(measure: Measure, table: AnyTable, distances: Array) -> None:
    """Write NaN for the overlooked rows. `distances` has a row for each row of the table."""
    rows = overlooked_rows(measure, table)
    if rows is not None:
        distances[rows] = np.nan


def apply_nan_policy(policy: str, data: Sequence[Data], tables: list[Any]) -> bool:
    """Return whether there is anything to omit."""
    if policy not in ("raise", "omit"):
        raise ValueError(f'nan_policy must be "propagate", "raise" or "omit", not {policy!r}')
    for original, table in zip(data, tables, strict=True):
        missing = missing_cells(table)
        if missing.any():
            if isinstance(table, core.SparseRows):
                _sparse.require_finite(table)  # sparse rows cannot omit, either
            if policy == "omit":
                return True
            cell = _input.describe_cell(original, *map(int, np.argwhere(missing)[0]))
            raise ValueError(f'{cell} is missing (NaN), and nan_policy is "raise"')
    return False


def require_same_width(a: Any, b: Any) -> None:
    if a.shape[1] != b.shape[1]:
        raise ValueError(
            f"both tables must have the same number of columns, not {a.shape[1]} and {b.shape[1]}"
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


def _read_sparse(definition: Definition, data: Data) -> core.SparseRows:
    if not definition.takes_sparse:
        names = ", ".join(sorted(entry.name for entry in _DEFINITIONS if entry.takes_sparse))
        raise ValueError(f"{definition.name} needs dense rows. Sparse rows take {names}")
    rows = _sparse.rows(data)
    are_codes = definition.matches_names and _sparse.is_sparse(data) and data.dtype.kind in "iu"
    if are_codes and np.abs(rows.values).max(initial=0) >= 2**53:
        raise ValueError(
            "sparse rows are held as floats, which cannot tell integers beyond 2**53 apart; "
            "renumber the values, or pass X.toarray()"
        )
    return rows


def _read_tables(definition: Definition, data: Sequence[Data], switch: str) -> list[Any]:
    """If one table is sparse, all become so."""
    for each in data:
        if type(each) is not np.ndarray and (
            type(each) is core.SparseRows or _sparse.is_sparse(each)
        ):
            return [_read_sparse(definition, table) for table in data]
    try:
        first = definition.read(data[0])
        return [first] if len(data) == 1 else [first, definition.read(data[1])]
    except ValueError as error:
        _advise(error, data, switch)
        raise


def _warn_of_suspects(is_mixed: bool, data: Data, table: Any, keywords: dict[str, Any]) -> None:
    if is_mixed:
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
    """Read each of `data`, which is one table or two, and fit the metric to them together.

    `switch` is what else the caller needs in order to take another metric, for advice that
    names one: such as ``'method="average" and '``.
    """
    definition = look_up(metric)
    if keywords:
        definition.check_keywords(keywords)
    is_pair = len(data) > 1
    if is_pair and _containers.is_frame(data[1]):
        data = (data[0], _containers.in_order_of(*data))
    tables = _read_tables(definition, data, switch)
    if is_pair and not definition.weighs_kinds:
        require_same_width(tables[0], tables[1])
    omit = False
    if "nan_policy" in keywords:
        keywords = dict(keywords)
        policy = keywords.pop("nan_policy")
        omit = policy != "propagate" and apply_nan_policy(policy, data, tables)
    if omit and definition.needs_whole_rows:
        raise ValueError(f'{definition.name} needs whole rows, so nan_policy cannot be "omit"')
    measure = definition.fit(Sample(job, data[0], tables, omit), **keywords)
    if warn and tables[0] is not data[0]:
        _warn_of_suspects(definition.weighs_kinds, data[0], tables[0], keywords)
    return measure, tables
