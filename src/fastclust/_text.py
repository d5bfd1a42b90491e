"""Recognises numbers, dates and missing values that a file's reader has left as text."""

import numbers
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

from fastclust._table import Column

_GAP_MARKS = frozenset(["", "?", "-", "--", ".", "na", "n/a", "#n/a", "<na>", "nan", "null"])
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d\d?:\d\d.*"
_DAYS = (
    r"\d{4}-\d\d",
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?",
    rf"\d\d?[- ]{_MONTH}[- ]\d\d(\d\d)?",
    rf"{_MONTH} \d\d?,? \d{{4}}",
)
_DATE = re.compile(rf"({'|'.join(_DAYS)})([t ]{_TIME})?|{_TIME}")
_NUMBER = re.compile(r"[-+\u2212(<>$€£¥'\s]*[.,]?\d[\d.,'\u2019\s]*(e[-+]?\d+)?[-%$€£)\s]*")
_QUANTITY = re.compile(r"[-+]?\d[\d.,]*\s*([^\W\d]+|°)[\w/°]*")  # such as 39.1 mm
_VOTERS = 1000  # distinct values, which are enough to tell what a column holds
_LONGEST = 64  # characters in a number or a date


def _is_gap(value: Any) -> bool:
    return isinstance(value, str) and value.strip().lower() in _GAP_MARKS


def _matches(pattern: re.Pattern[str], value: Any) -> bool:
    text = str(value).strip().lower()
    return len(text) <= _LONGEST and pattern.fullmatch(text) is not None


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return not _is_gap(value)


def _share_a_unit(values: Sequence[Any]) -> bool:
    """Two quantities, such as "36 months" and "60 months", are as good as two categories."""
    quantities = [str(value).strip() for value in values if _matches(_QUANTITY, value)]
    units = Counter(quantity.lstrip("+-0123456789., ") for quantity in quantities)
    most = max(units.values(), default=0)
    return most > 2 and 2 * most > len(values)


def shown(values: Sequence[Any]) -> str:
    return ", ".join(map(repr, values[:4])) + ", ..." * (len(values) > 4)


def has_text(levels: Sequence[Any]) -> bool:
    return any(isinstance(level, str) for level in levels)


def gap_marks(column: Column) -> list[str]:
    return [level for level in column.levels if _is_gap(level)]


def respelling(column: Column) -> list[Any]:
    """Return two levels that differ only in case, blanks, a full stop or Unicode form, if any."""
    first_with: dict[str, Any] = {}
    for level in column.levels:
        spelling = unicodedata.normalize("NFKC", str(level)).casefold().strip().rstrip(".")
        if spelling in first_with:
            return [first_with[spelling], level]
        first_with[spelling] = level
    return []


def misreading(column: Column) -> str | None:
    """If a column of plain text is mostly numbers or dates, say so, and how to read it."""
    if not column.is_plain or not has_text(column.levels):
        return None
    voters = [level for level in column.levels[:_VOTERS] if not _is_gap(level)]
    if 2 * sum(_matches(_DATE, level) for level in voters) > len(voters):
        what = "dates or times"
        strays = [level for level in column.levels if not _matches(_DATE, level)]
        remedy = "parse them (parse_dates= in pandas, try_parse_dates= in polars)"
    elif 2 * sum(_matches(_NUMBER, level) for level in voters) > len(voters):
        what = "numbers"
        strays = [level for level in column.levels if not _is_number(level)]
        remedy = "convert it to numbers"
        if any(re.fullmatch(r"-?\d*,\d+", str(stray)) for stray in strays[:_VOTERS]):
            remedy += ' (for decimal commas, decimal="," in pandas, decimal_comma= in polars)'
        elif strays and all(map(_is_gap, strays)):
            remedy = "read those as missing (na_values= in pandas, null_values= in polars)"
    elif _share_a_unit(voters):
        what = "numbers"
        strays = []
        remedy = "remove the unit, and convert it to numbers"
    else:
        return None
    cause = f"because of {shown(strays)}" if strays else f"such as {shown(voters)}"
    return f"column {column.name!r} holds {what} as text, {cause}; {remedy}"


def as_numbers(column: Column) -> Column:
    """Convert a column that is known to be numeric, if it holds only numbers and gap marks."""
    levels = column.levels
    if not has_text(levels) or not all(_is_gap(v) or _is_number(v) for v in levels):
        return column
    values = column.look_up(float("nan" if _is_gap(level) else level) for level in levels)
    return Column(column.name, "number", values)


def families(levels: Sequence[Any]) -> set[str]:
    """Name the sorts of value among the levels. No value of one sort equals one of another."""
    found = set()
    for kind in set(map(type, levels)):
        if issubclass(kind, str):
            found.add("text")
        elif issubclass(kind, numbers.Number) and kind.__name__ != "timedelta64":
            found.add("numbers")
        else:
            found.add("dates or other objects")
    return found
