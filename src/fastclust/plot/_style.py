"""The colours, markers and axes that all plots share."""

import numbers
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from fastclust._types import Floats, Indices
from fastclust.plot import _text
from fastclust.validity._partition import Partition

INK, UNCLUSTERED = "#444444", "#bbbbbb"
MANY = 5000  # above this many shapes, vector formats get a bitmap of them

# Okabe and Ito's colours and two of Paul Tol's: both sets are made for colour-blind readers.
HUES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
_PLAIN = to_rgba_array([*HUES, "#332288", "#882255", "#f0e442"])  # yellow is faint, so last
_MARKERS = "os^Dv"
LEGEND_ENTRIES = 12
_KEYS_PER_INCH = 4.5  # in one column of a legend


def with_shades(plain: Floats) -> Floats:
    """Follow the colours with darker ones, and then lighter ones."""
    return np.concatenate([plain, plain * (0.6, 0.6, 0.6, 1), 0.45 + 0.55 * plain])


_PALETTE = with_shades(_PLAIN)
N_COLOURS = len(_PALETTE)


def _places(partition: Partition) -> Indices:
    """Small integer labels pick their own style, which survives when others are left out."""
    names = partition.names
    if all(
        isinstance(name, numbers.Integral) and 0 <= int(name) < len(_PALETTE) for name in names
    ):
        return np.array(names, dtype=np.int64)
    return np.arange(partition.k)


def colours(partition: Partition) -> Floats:
    """Return RGBA by code. The last is for code -1."""
    return np.concatenate(
        [_PALETTE[_places(partition) % len(_PALETTE)], to_rgba_array(UNCLUSTERED)]
    )


def markers(partition: Partition) -> list[str]:
    return [*(_MARKERS[place % len(_MARKERS)] for place in _places(partition)), "x"]


def extent(values: Floats) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)


def axes(ax: Axes | None) -> Axes:
    if ax is None:
        ax = plt.figure(layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def key(colour: Any, label: str, marker: str = "s") -> Line2D:
    return Line2D([], [], color=colour, marker=marker, linestyle="", label=label)


def heading(label: str) -> Line2D:
    return Line2D([], [], linestyle="", label=label, gid="heading")


def cluster_keys(
    partition: Partition,
    shapes: list[str] | None = None,
    tones: Floats | None = None,
    most: int = LEGEND_ENTRIES,
) -> list[Line2D]:
    """Return legend entries with the clusters' names and sizes, unless there are too many."""
    entries = [*zip(range(partition.k), partition.names, partition.sizes, strict=True)]
    entries = entries if partition.k <= most else []
    if loose := len(partition.codes) - len(partition.rows):
        entries.append((-1, "no cluster", loose))
    tones = colours(partition) if tones is None else tones
    return [
        key(
            tones[code],
            f"{_text.shorten(name)} (n = {size:,})",
            shapes[code] if shapes else "s",
        )
        for code, name, size in entries
    ]


def legend(ax: Axes, keys: list[Line2D], room: float = 1, **place: Any) -> None:
    """Put a legend beside the plot, where it hides nothing, in this share of its height."""
    if not keys:
        return
    blanks = [" "] * len(keys)  # matplotlib would skip a label that starts with an underscore
    fitting = max(_KEYS_PER_INCH * room * ax.bbox.height / ax.figure.dpi, LEGEND_ENTRIES + 3)
    n_columns = int(np.ceil(len(keys) / fitting))
    place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": n_columns, **place}
    box = ax.legend(keys, blanks, frameon=False, fontsize="small", **place)
    labels = [str(entry.get_label()) for entry in keys]
    properties = _text.literal(labels)
    for text, entry, label in zip(box.get_texts(), keys, labels, strict=True):
        weight = "bold" if entry.get_gid() == "heading" else "normal"
        text.set(text=label, fontweight=weight, **properties)
