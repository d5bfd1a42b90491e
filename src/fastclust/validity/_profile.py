"""A table that describes each cluster."""

from typing import Any

import numpy as np

from fastclust import _containers, _square, _table, _text
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, Indices, Metric, Progress
from fastclust.distance import _gower, _source
from fastclust.partition import _pam
from fastclust.validity import _summaries, _sums
from fastclust.validity._partition import Partition


def _default_metric(
    table: _table.Table, keywords: dict[str, Any]
) -> tuple[Metric, dict[str, Any]]:
    if any(column.kind not in ("number", "boolean") for column in table.columns):
        return "gower", keywords
    if "kinds" in keywords or "ranges" in keywords:
        return "gower", keywords
    return "euclidean", {"nan_policy": "omit"} | keywords


def _medoids(partition: Partition, sums: Floats, may_lead: Array) -> Indices:
    """Return each cluster's first row with the least sum, up to rounding."""
    may_lead = may_lead | (partition.totals(may_lead) == 0)[partition.clusters]
    sums = np.where(may_lead, sums, np.inf)
    least = partition.least(sums)[partition.clusters]
    tied = sums <= least + abs(least) * len(sums) * np.finfo(float).eps
    rows = np.where(tied, partition.rows, len(partition.codes))
    return partition.least(rows)


def _geometry(
    job: core.Job, data: Data, metric: Metric, keywords: dict[str, Any], partition: Partition
) -> dict[str, Array]:
    """Describe the clusters, then the rows in none if there are any, then all."""
    distances = _source.from_observations(job, data, metric, keywords)
    measure = distances.measure
    has_gaps = measure is not None and (measure.omit or measure.formula == "gower")
    sums, extremes = _sums.with_extremes(job, distances.source, partition, skip_nan=has_gaps)
    may_lead = np.isin(partition.rows, _pam.default_candidates(data, metric, distances))
    whole = Partition(np.minimum(partition.codes, 0))
    blank = [np.nan] * (len(partition.rows) < len(partition.codes))
    medoids = _medoids(partition, sums.within, may_lead)
    (centre,) = _medoids(whole, sums.within + sums.between, may_lead)
    diameters = abs(partition.least(-extremes.max_within))
    separations = partition.least(extremes.min_between)
    separations[np.isinf(separations)] = np.nan  # there is nothing to compare with
    return {
        "medoid": np.array([*medoids, *[-1] * len(blank), centre]),
        "diameter": np.array([*diameters, *blank, extremes.max_overall.max()]),
        "separation": np.array([*separations, *blank, np.nan]),
    }


def profile(
    table: Data,
    labels: Any,
    metric: Metric | None = None,
    *,
    n_threads: int | None = None,
    progress: Progress = False,
    **metric_kw: Any,
) -> Data:
    """Describe each cluster: its size, its shape, and its typical values.

    Parameters
    ----------
    table : frame or array of shape (n, d)
    labels : sequence of length n
        Any hashable values.
    metric : str or callable, optional
        As in `pdist`. By default Euclidean, omitting missing values, or Gower if a column holds
        categories or times.
    n_threads, progress, **metric_kw
        As in `pdist`. A column that ``kinds`` makes non-numeric is summarised by its mode.

    Returns
    -------
    A frame of the library of `table`, or a structured array
        A row for each cluster in the order of the sorted labels, one for the rows labelled -1
        if there are any, and one for all rows. The columns are:

        - ``cluster``: the label as text, or ``"all"``.
        - ``size``.
        - ``medoid``: the position of the member with the least sum of distances to the others.
        - ``diameter``: the greatest distance between two members.
        - ``separation``: the least distance from a member to another cluster.
        - ``x_mean`` and ``x_median`` for a column x of numbers or times; for any other,
          ``x_mode`` and ``x_mode_share``, its share of the values present.
        - ``x_missing``: the share of values that are missing.

        Rows labelled -1 take no part in distances, and their own medoid is -1. Pairs of
        rows with no column in common are skipped.
    """
    read = _table.read_table(table)
    partition = Partition(labels, read.n_rows, table).require(1, "a profile")
    if metric == "precomputed":
        raise ValueError("a profile describes the columns of a table, so it needs observations")
    if metric is None:
        _square.refuse(table, "pass the table that it was computed from")
        metric, metric_kw = _default_metric(read, metric_kw)
    groups = np.where(partition.codes < 0, partition.k, partition.codes)
    sizes = np.bincount(groups)
    columns: dict[str, Array] = {
        "cluster": np.array([*map(str, [*partition.names, -1][: len(sizes)]), "all"]),
        "size": np.append(sizes, read.n_rows),
    }
    with core.Job(n_threads, progress) as job:
        columns |= _geometry(job, table, metric, metric_kw, partition)

    kinds = _gower.read_kinds(metric_kw.get("kinds"), read.names)
    for place, (column, kind) in enumerate(zip(read.columns, kinds, strict=True)):
        numeric = kind == "numeric" if kind else column.kind in ("number", "time")
        column = _text.as_numbers(column) if numeric else column
        each = _summaries.summarise(column, numeric, groups, len(sizes))
        overall = _summaries.summarise(column, numeric, np.zeros_like(groups), 1)
        name = str(column.name)
        while f"{name}_missing" in columns:  # two columns of one name
            name += f"_{place}"
        for what, values in each.items():
            columns[f"{name}_{what}"] = np.concatenate([values, overall[what]])
    return _containers.table_like(table, columns)
