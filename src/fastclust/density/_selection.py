"""Flat clusters from HDBSCAN's hierarchy, by way of the condensed tree."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from fastclust._bindings import core
from fastclust._types import Array, Floats, Indices, Selection
from fastclust.density import _arguments
from fastclust.neighbors import _radius


@dataclass(frozen=True)
class Options:
    min_cluster_size: int
    selection: Selection
    epsilon: float
    max_cluster_size: int | None
    allow_single_cluster: bool

    def __post_init__(self) -> None:
        _arguments.count(self.min_cluster_size, "min_cluster_size", least=2)
        _radius.read(self.epsilon, "epsilon")
        if self.max_cluster_size is not None:
            _arguments.count(self.max_cluster_size, "max_cluster_size", least=1)
        if self.selection not in get_args(Selection):
            raise ValueError(f'selection must be "eom" or "leaf", not {self.selection!r}')
        if self.allow_single_cluster not in (True, False):
            raise TypeError(
                f"allow_single_cluster must be True or False, not {self.allow_single_cluster!r}"
            )


@dataclass(frozen=True, eq=False)
class Extraction:
    """The condensed tree and what was selected from it. _core/density defines the fields."""

    clusters: Array
    selected: Array  # by label

    # By row.
    last_cluster: Indices
    exit_height: Floats
    outlier_scores: Floats
    labels: Indices
    strengths: Floats

    def labels_at(self, rows: Indices, heights: Floats) -> Indices:
        """Return the labels of new rows that join those rows at those heights."""
        labels = self.labels[rows]
        limits = np.append(self.selected["limit"], -np.inf)
        return np.where(heights <= limits[labels], labels, -1)


def extract(job: core.Job, Z: Floats, options: Options) -> Extraction:
    n = len(Z) + 1
    arrays = core.extract_clusters(
        job,
        Z,
        min(options.min_cluster_size, n + 1),
        takes_leaves=options.selection == "leaf",
        allows_root=options.allow_single_cluster,
        epsilon=options.epsilon,
        max_size=min(options.max_cluster_size or n, n),
    )
    return Extraction(**arrays)
