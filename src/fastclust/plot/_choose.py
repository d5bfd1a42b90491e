"""The scores of each number of clusters."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from fastclust import _calls, validity
from fastclust.plot import _style

_TITLES = {
    "gap": "Gap, with its standard error",
    "silhouette": "Mean silhouette width",
    "calinski_harabasz": "Calinski-Harabasz",
    "davies_bouldin": "Davies-Bouldin (lower is better)",
    "inertia": "Within sum of squares",
    "loss": "Distance to medoids",
    "smallest": "Rows in the smallest cluster",
}
_PANEL = (3.4, 2.7)  # inches


def _draw(ax: Axes, choice: validity.Choice, name: str) -> Axes:
    if name == "smallest":
        smallest = choice.smallest
        values = np.array([smallest.get(k) or np.nan for k in choice.ks])
    else:
        values = np.where(np.isinf(choice.scores[name]), np.nan, choice.scores[name])
    colour = "black" if name == choice.criterion else _style.HUES[0]
    ax.plot(choice.ks, values, "o-", color=colour, markersize=4, zorder=3)
    ax.axvline(choice.best, color=_style.UNCLUSTERED, lw=4, zorder=1)
    if name == "gap":
        errors = choice.scores["gap_se"]
        ax.vlines(choice.ks, values - errors, values + errors, color=colour, lw=1, zorder=3)
    if name == "smallest" and np.nanmax(values) > 30 * np.nanmin(values):
        ax.set_yscale("log")
        ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        ax.yaxis.set_minor_formatter(NullFormatter())
    ax.set_xlim(choice.ks[0] - 0.5, choice.ks[-1] + 0.5)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Number of clusters", ylabel=_TITLES[name])
    if name == choice.criterion:
        ax.set_title(f"Best: k = {choice.best}", fontsize="medium")
    return ax


@_calls.suggests_keywords
def choose_k(
    choice: validity.Choice, score: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the scores of each number of clusters, one panel a score, and mark the best.

    Parameters
    ----------
    choice : Choice
        From `fastclust.choose_k`.
    score : str, optional
        One key of ``choice.scores``, or ``"smallest"``, to draw alone.
    ax : Axes, optional
        Where to draw one score; by default, the criterion.

    Returns
    -------
    Axes
        Those of `score`, or else of the criterion. The other panels are in their figure.
    """
    names = [name for name in _TITLES if name in choice.scores or name == "smallest"]
    if score is not None and score not in names:
        raise ValueError(f"score must be one of {names}, not {score!r}")
    if score is not None or ax is not None:
        return _draw(_style.axes(ax), choice, score or choice.criterion)
    n_rows = -(-len(names) // 3)
    n_columns = -(-len(names) // n_rows)
    size = (_PANEL[0] * n_columns, _PANEL[1] * n_rows)
    figure = plt.figure(figsize=size, layout="constrained")
    for at, name in enumerate(names, 1):
        _draw(_style.axes(figure.add_subplot(n_rows, n_columns, at)), choice, name)
    return figure.axes[0]
