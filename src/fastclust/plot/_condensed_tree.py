"""HDBSCAN's condensed tree, as icicles."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba

from fastclust import _calls
from fastclust._types import Array, Floats
from fastclust.density._hdbscan import HDBSCANResult
from fastclust.density._selection import Extraction
from fastclust.plot import _style
from fastclust.validity._partition import Partition

_STEPS = 200  # in the outline of a cluster
_PALE = 0.45  # the share of its colour that is left for what lies below a selected cluster


def _centres(clusters: Array) -> Floats:
    """Children hang side by side, under the middle of their parent."""
    parents, sizes = clusters["parent"].tolist(), clusters["size"].tolist()
    taken = np.bincount(parents[1:], sizes[1:], len(sizes)).tolist()
    centres = [0.0] * len(sizes)
    next_edge = [-taken[0] / 2] * len(sizes)
    for k in range(1, len(sizes)):
        centres[k] = next_edge[parents[k]] + sizes[k] / 2
        next_edge[parents[k]] += sizes[k]
        next_edge[k] = centres[k] - taken[k] / 2
    return np.array(centres)


def _outline(centre: float, size: int, birth: float, exits: Floats, death: float) -> Floats:
    """All are densities. The width is the number of rows that have not left yet."""
    shown = np.linspace(0, len(exits), min(len(exits) + 1, _STEPS)).round().astype(int)
    levels = np.append(np.append(birth, exits)[shown], death).repeat(2)[1:-1]
    halves = ((size - shown) / 2).repeat(2)
    across = np.append(centre + halves, centre - halves[::-1])
    return np.column_stack([across, np.append(levels, levels[::-1])])


def _outlines(found: Extraction) -> list[Floats]:
    clusters = found.clusters
    with np.errstate(divide="ignore", over="ignore"):
        exits, births, deaths = (
            1 / found.exit_height,
            1 / clusters["birth"],
            1 / clusters["death"],
        )
    levels = np.append(exits, deaths)
    floor = 1.1 * levels.max(initial=0, where=levels < 1e300) or 1.0  # for duplicates
    exits, births, deaths = (np.minimum(level, floor) for level in (exits, births, deaths))
    order = np.lexsort((exits, found.last_cluster))
    ends = np.bincount(found.last_cluster, minlength=len(clusters)).cumsum()
    by_cluster = np.split(exits[order], ends[:-1])
    return [*map(_outline, _centres(clusters), clusters["size"], births, by_cluster, deaths)]


def _fills(found: Extraction, colours: Floats) -> Floats:
    fills = np.tile(to_rgba(_style.UNCLUSTERED), (len(found.clusters), 1))
    labels = np.full(len(fills), -1)
    labels[found.selected["cluster"]] = np.arange(len(found.selected))
    fills[labels >= 0] = colours[labels[labels >= 0]]
    for k, parent in enumerate(found.clusters["parent"].tolist()[1:], 1):
        if labels[parent] >= 0:
            labels[k] = labels[parent]
            fills[k] = 1 - _PALE * (1 - colours[labels[k]])
    return fills


@_calls.suggests_keywords
def condensed_tree(fit: HDBSCANResult, *, ax: Axes | None = None) -> Axes:
    """Draw how HDBSCAN's clusters shrink and split as the density rises.

    A cluster is as wide as it has rows, so its area is its stability. The selected ones have
    their labels' colours, and their parts paler ones. If densities span orders of magnitude,
    call ``set_yscale("log")`` on the result.

    Parameters
    ----------
    fit : HDBSCANResult
        From `fastclust.hdbscan`; or a fitted `fastclust.estimators.HDBSCAN`.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    result = getattr(fit, "result_", fit)
    if not isinstance(result, HDBSCANResult):
        raise TypeError(
            f"fit must be what fastclust.hdbscan returns, or a fitted HDBSCAN estimator of "
            f"fastclust's, not {type(fit).__name__}"
        )
    found = result._extraction
    partition = Partition(found.labels)
    fills = _fills(found, _style.colours(partition))
    ax = _style.axes(ax)
    icicles = PolyCollection(
        _outlines(found),
        facecolors=fills,
        edgecolors=fills * (0.7, 0.7, 0.7, 1),
        linewidths=0.5,
        rasterized=len(found.clusters) > _style.MANY,
    )
    ax.add_collection(icicles)
    ax.autoscale_view()
    ax.yaxis.set_inverted(True)
    ax.set(xticks=[], xlabel=f"Width: rows, of {len(found.labels):,}")
    ax.set_ylabel("Density (1 / distance)")
    ax.spines["bottom"].set_visible(False)
    _style.legend(ax, _style.cluster_keys(partition))
    return ax
