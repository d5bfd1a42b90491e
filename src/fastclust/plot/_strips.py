"""Reads a value for each row or leaf as a strip of colours, with its key."""

import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib import colors
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from fastclust import _containers, _labels, _table
from fastclust._types import Data, Floats, Indices
from fastclust.plot import _style, _text
from fastclust.validity._partition import Partition

_MAX_CODES = 12  # whole numbers with more distinct values than these are measurements
_SHADES = 256
_RAMPS = ("Greens", "Purples", "Oranges", "Blues", "Greys")
# For classes that are shown beside clusters, and so must not take their colours.
_CLASS_COLOURS = _style.with_shades(colors.to_rgba_array([
    "#332288", "#ddcc77", "#882255", "#88ccee", "#999933", "#222222", "#ffaabb", "#117733",
    "#aa4499", "#44bb99", "#ee8866", "#77aadd", "#663300", "#bbcc33", "#cc6677", "#99ddff",
]))  # fmt: skip


class Strip(NamedTuple):
    name: str
    codes: Indices
    palette: Floats  # RGBA by code; the last is for missing values, whose code is -1
    keys: list[Line2D]

    @property
    def colours(self) -> Floats:
        return self.palette[self.codes]


def _is_colour(value: Any) -> bool:
    """matplotlib also reads "1" and "b" as colours, but they are likelier to be labels."""
    if isinstance(value, str) and not (
        len(value) > 1 and (value[0].isalpha() or value[0] == "#")
    ):
        return False
    return colors.is_color_like(value)


def _are_measurements(values: list[Any], may_be_integers: bool) -> bool:
    if not all(isinstance(v, numbers.Real) and not isinstance(v, bool) for v in values):
        return False
    if not may_be_integers and all(isinstance(v, numbers.Integral) for v in values):
        return False
    return len(set(values)) > _MAX_CODES or not all(float(v).is_integer() for v in values)


def indexed_by(names: list[Any] | None, strips: Any) -> Data:
    """Return an empty table with these rows, to match labelled strips to, if there are any."""
    for each in strips.values() if isinstance(strips, dict) else [strips]:
        if names is not None and _containers.is_pandas(each):
            return each.iloc[:0].reindex(names)
    return None


class Reader:
    """Reads the strips of one figure, and gives each its own colours."""

    def __init__(self, *, shows_clusters: bool = False) -> None:
        self.shows_clusters = shows_clusters  # if so, their colours are taken
        self.n_classes = 0
        self.n_ramps = 0

    def _measurements(self, values: list[Any]) -> tuple[Indices, Floats, list[Line2D]]:
        ramp = mpl.colormaps[_RAMPS[self.n_ramps % len(_RAMPS)]]
        palette = ramp(np.linspace(0.15, 1, _SHADES))  # white is for missing values
        self.n_ramps += 1
        array = np.array(values, dtype=np.float64)
        low, high = _style.extent(array)

        def codes(x: Floats) -> Indices:
            shares = (x / 2 - low / 2) / (high / 2 - low / 2 or 1.0)
            return np.asarray((shares.clip(0, 1) * (_SHADES - 1)).round(), np.int64)

        ticks = np.asarray(MaxNLocator(6, steps=[1, 2, 5]).tick_values(low, high))
        ticks = ticks[(low <= ticks) & (ticks <= high)] if low < high else np.array([low])
        pairs = zip(palette[codes(ticks)], ticks, strict=True)
        return codes(array), palette, [_style.key(tone, f"{x:.10g}") for tone, x in pairs]

    def _classes(self, values: list[Any]) -> tuple[Indices, Floats, list[Line2D]]:
        are_whole = all(isinstance(v, float) and v.is_integer() for v in values)
        partition = Partition([*map(int, values)] if are_whole else values)
        palette = _style.colours(partition)
        if self.shows_clusters:
            places = self.n_classes + np.arange(partition.k)
            palette[:-1] = _CLASS_COLOURS[places % len(_CLASS_COLOURS)]
            self.n_classes += partition.k
        self.shows_clusters = True
        keys = _style.cluster_keys(partition, tones=palette, most=_style.N_COLOURS)
        return partition.codes % len(palette), palette, keys

    def one(self, given: Any, data: Data, n: int, argument: str, name: Any = None) -> Strip:
        """`data` is the table whose rows the values belong to. `name` is a named strip's."""
        given = _labels.one_column(_labels.aligned(given, data, argument), argument)
        values = _containers.as_list(given)
        if len(values) != n:
            things = "columns" if argument == "col_colors" else "rows"
            raise ValueError(
                f"{argument} must have one entry for each of {n} {things}, not {len(values)}"
            )
        is_present = [not _table.is_missing(value) for value in values]
        values = [value for value, kept in zip(values, is_present, strict=True) if kept]
        is_declared = str(getattr(given, "dtype", "")) == "category"
        keys: list[Line2D] = []
        if not is_declared and _are_measurements(values, may_be_integers=name is not None):
            found, palette, keys = self._measurements(values)
        elif all(map(_is_colour, values)):
            tones = np.reshape([colors.to_rgba(value) for value in values], (-1, 4))
            palette, found = np.unique(tones, axis=0, return_inverse=True)
        else:
            found, palette, keys = self._classes(values)
        codes = np.full(n, -1)
        codes[is_present] = found.ravel()
        if len(values) < n:
            keys.append(_style.key("white", f"missing (n = {n - len(values):,})"))
            keys[-1].set_markeredgecolor(_style.UNCLUSTERED)
        name = getattr(given, "name", None) if name is None else name
        title = "" if name is None else _text.shorten(name)
        return Strip(title, codes, np.vstack([palette, np.ones(4)]), keys)

    def several(self, given: Any, data: Data, n: int, argument: str) -> list[Strip]:
        """Read one sequence, or a dict or frame of them."""
        if given is None:
            return []
        if isinstance(given, Mapping):
            named = [*given.items()]
        elif (names := _containers.column_names(given)) is not None:
            columns = (each.to_native() for each in _containers.as_frame(given).iter_columns())
            named = [*zip(names, columns, strict=True)]
        else:
            return [self.one(given, data, n, argument)]
        return [self.one(values, data, n, argument, name) for name, values in named]


def legend_keys(strips: list[Strip]) -> list[Line2D]:
    """Return the strips' keys, each under its name."""
    keys: list[Line2D] = []
    for strip in strips:
        if strip.keys and (strip.name or keys):
            keys.append(_style.heading(strip.name))
        keys += strip.keys
    return keys
