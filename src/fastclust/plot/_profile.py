"""What sets each cluster apart, as a table of coloured cells."""

import operator
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from fastclust import _calls, _sparse, _square
from fastclust._types import Array, Data, Floats, Indices, Kinds
from fastclust.plot import _style, _text
from fastclust.validity import _contrasts, _variables
from fastclust.validity._partition import Partition

_FULL_COLOUR = 2.0  # standard deviations
_MAX_WRITTEN = 20  # clusters, up to which the cells have room for their values


def _written(value: float, kind: str) -> str:
    if np.isnan(value):
        return ""
    if kind == "share":
        return f"{value:.0%}"
    if kind == "date":
        return str(np.datetime64(int(np.floor(value)), "D"))
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def _strongest(effects: Floats, count: int) -> Indices:
    """Pick lines, in the table's order: each cluster's strongest, then its second, and so on."""
    strengths = np.nan_to_num(abs(effects)).round(9)
    ranks = np.argsort(np.argsort(-strengths, axis=1, kind="stable"), axis=1).min(axis=0)
    return np.sort(np.lexsort((-strengths.max(axis=0), ranks))[:count])


def _lines(
    variables: _variables.Variables, partition: Partition
) -> tuple[list[str], list[str], Floats, Floats]:
    """Return each line's name and kind, and by group, its effects and its values, then overall."""
    groups, group_names = _contrasts.groups_of(partition)
    names, line_kinds = [], []
    effects: list[Array] = []
    values: list[Array] = []
    for variable in variables.contrasts(groups, len(group_names)):
        found, name = variable.contrast, _text.shorten(variable.name)
        is_numeric = variable.kind != "levels"
        if is_numeric:
            kept = slice(None)
            names.append(name + " (days)" * (variable.kind == "duration"))
            line_kinds.append("date" if variable.kind == "date" else "mean")
        else:  # of two levels, one says it all
            kept = slice(1 if found.level.shape[1] == 2 else 0, None)
            names += [f"{name}: {level}" for level in found.level[0, kept]]
            line_kinds += ["share"] * len(found.level[0, kept])
        effects.append(found.effect[:, kept])
        centres = found.mean if is_numeric else found.share
        values.append(np.vstack([centres, found.overall[0]])[:, kept])
    if not names:
        raise ValueError("the table has no values to describe")
    return names, line_kinds, np.hstack(effects), np.hstack(values)


@_calls.suggests_keywords
def profile(
    table: Data,
    labels: Any,
    *,
    kinds: Kinds = None,
    max_rows: int = 25,
    ax: Axes | None = None,
) -> Axes:
    """Draw each cluster's means and shares, coloured by how far they are from those of all rows.

    The numbers and the effects are those of ``fastclust.profile(..., layout="long")``.

    Parameters
    ----------
    table : frame, array or sparse matrix of shape (n, d)
        In its own units; it need not be scaled.
    labels : sequence of length n
        Rows labelled -1 get a column of their own.
    kinds : dict or sequence, optional
        As under Gower. Name a column of codes ``"nominal"`` to see the share of each.
    max_rows : int
        The most variables and levels to show. Each cluster's strongest are taken first.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    if operator.index(max_rows) < 1:
        raise ValueError(f"max_rows must be at least 1, not {max_rows}")
    read = _variables.read(table, kinds)
    partition = Partition(labels, read.n_rows, table).require(1, "a profile")
    if kinds is None and not _sparse.is_sparse(table) and _square.looks_like_distances(table):
        raise ValueError(
            "the input looks like a square distance matrix; pass the table that it was computed "
            "from, or if its rows are observations, name their kinds"
        )
    names, line_kinds, effects, values = _lines(read, partition)
    shown = _strongest(effects, max_rows)
    effects = np.vstack([effects, np.zeros(len(names))])[:, shown].T  # the last is all rows'
    n_lines, n_groups = effects.shape

    if ax is None:
        size = (min(3.6 + 0.8 * n_groups, 20), max(1.3 + 0.28 * n_lines, 2.8))
        ax = plt.figure(figsize=size, layout="constrained").add_subplot()
    shades = mpl.colormaps["RdBu_r"].with_extremes(bad=_style.UNCLUSTERED)
    edges = np.arange(n_groups + 1) - 0.5, np.arange(n_lines + 1) - 0.5
    limits: dict[str, Any] = {"vmin": -_FULL_COLOUR, "vmax": _FULL_COLOUR}
    cells = ax.pcolormesh(*edges, effects, cmap=shades, ec="white", lw=0.8, **limits)
    if partition.k <= _MAX_WRITTEN:
        for (line, group), effect in np.ndenumerate(effects):
            text = _written(values.item(group, shown[line]), line_kinds[shown[line]])
            colour = "white" if abs(effect) > 0.6 * _FULL_COLOUR else "black"
            style = _text.literal([text])
            style.update(color=colour, fontsize="small")
            ax.text(group, line, text, ha="center", va="center", **style)

    sizes = [*np.bincount(_contrasts.groups_of(partition)[0]), read.n_rows]
    heads = [*[*partition.names, "none"][: n_groups - 1], "all"]
    texts = [f"{_text.shorten(head)}\n({n:,})" for head, n in zip(heads, sizes, strict=True)]
    ax.xaxis.tick_top()
    if partition.k <= _MAX_WRITTEN:
        ax.xaxis.set_ticks(range(n_groups), texts, **_text.literal(texts))
        is_crowded = max(len(str(head)) for head in heads) > 11
        ax.xaxis.set_tick_params(length=0, labelsize="small", labelrotation=90 * is_crowded)
    else:
        _text.label_leaves(ax.xaxis, np.arange(n_groups), heads, if_all_fit=False)
    _text.label_ticks(ax.yaxis, np.arange(n_lines), [names[line] for line in shown])
    ax.set_ylim(n_lines - 0.5, -0.5)
    ax.spines[:].set_visible(False)
    label = "Standard deviations from all rows"
    ax.figure.colorbar(cells, ax=ax, extend="both", label=label, ticks=range(-2, 3))
    return ax
