"""A table that describes each cluster."""

from typing import Any, Literal

import numpy as np

from fastclust import _containers, _input, _labels, _sparse, _square
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, Indices, Metric, Progress
from fastclust.distance import _metrics, _source
from fastclust.partition import _pam
from fastclust.validity import _contrasts, _sums, _variables
from fastclust.validity._partition import Partition


def _default_metric(
    variables: _variables.Variables, keywords: dict[str, Any]
) -> tuple[Metric, dict[str, Any]]:
    if not variables.are_numbers or "kinds" in keywords or "ranges" in keywords:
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


def _name_of(metric: Metric) -> str:
    if callable(metric):
        return str(getattr(metric, "__name__", type(metric).__name__))
    return metric if metric == "precomputed" else _metrics.look_up(metric).name


def _geometry(
    job: core.Job, data: Data, metric: Metric, keywords: dict[str, Any], partition: Partition
) -> dict[str, Array]:
    """Describe the clusters, then the rows in none if there are any, then all."""
    distances = _source.read(job, data, metric, keywords)
    if distances.source.n != len(partition.codes):
        raise ValueError(
            f"distances is for {distances.source.n} rows, but the table has {len(partition.codes)}"
        )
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
        "metric": np.full(len(medoids) + len(blank) + 1, _name_of(metric)),
    }


def _measured(
    table: Data,
    variables: _variables.Variables,
    distances: Data,
    metric: Metric | None,
    keywords: dict[str, Any],
) -> tuple[Data, Metric, dict[str, Any]]:
    """Return what to take the distances from, with its metric and keywords."""
    if distances is True:
        if metric == "precomputed":
            raise ValueError(
                "a profile describes the columns of a table, so it needs observations; pass "
                "those, and the matrix as distances="
            )
        if not metric:
            return table, *_default_metric(variables, keywords)
        distances = table
    # `kinds` describes the table, and bears on distances only under Gower.
    others = {name: value for name, value in keywords.items() if name != "kinds"}
    is_dense = not _sparse.is_sparse(distances)
    if metric is None and is_dense:
        is_stored = _square.looks_like_distances(distances) or _input.is_flat(distances)
        metric = "precomputed" if is_stored else None
    if _containers.is_frame(distances) and distances is not table:
        distances = _labels.aligned(distances, table, "distances")
    if metric is None and is_dense:
        _square.refuse(distances, "pass that as distances=")
        metric, others = _default_metric(_variables.read(distances), others)
    is_gower = _metrics.is_called(metric, "gower")
    return distances, metric or "euclidean", keywords if is_gower else others


def _wide_columns(
    variables: _variables.Variables, partition: Partition, geometry: dict[str, Array]
) -> dict[str, Array]:
    groups, names = _contrasts.groups_of(partition)
    sizes = np.append(np.bincount(groups), len(groups))
    columns = {"cluster": np.array([*names, "all"]), "size": sizes} | geometry
    by_group = variables.summaries(groups, len(names))
    of_all = variables.summaries(np.zeros_like(groups), 1)
    for place, (each, overall) in enumerate(zip(by_group, of_all, strict=True)):
        name = str(variables.names[place])
        while f"{name}_missing" in columns:  # two columns of one name
            name += f"_{place}"
        for what, values in each.items():
            columns[f"{name}_{what}"] = np.concatenate([values, overall[what]])
    return columns


def _long_columns(
    variables: _variables.Variables, partition: Partition
) -> tuple[dict[str, Array], Indices]:
    """Return the columns of the long profile, and the group of each of its rows."""
    groups, names = _contrasts.groups_of(partition)
    k, sizes = len(names), np.bincount(groups)
    _input.reserve(k * len(variables.names), 50)
    parts: list[dict[str, Array]] = []
    seen: set[str] = set()
    for place, variable in enumerate(variables.contrasts(groups, k)):
        found, name = variable.contrast, str(variable.name)
        while name in seen:
            name += f"_{place}"
        seen.add(name)
        shape = found.effect.shape
        parts.append(
            {
                "variable": np.full(shape, name),
                **found._asdict(),
                "missing": np.broadcast_to(variable.missing[:, None], shape),
            }
        )
    if not parts:
        raise ValueError("the table has no columns to describe")
    grid = {name: np.hstack([part[name] for part in parts]) for name in parts[0]}
    # Of two levels that mirror each other, up to rounding, the commoner one comes first.
    order = np.lexsort((grid["effect"] < 0, -abs(grid["effect"]).round(9)))
    owners = np.repeat(np.arange(k), order.shape[1])
    columns = {name: np.take_along_axis(each, order, 1).ravel() for name, each in grid.items()}
    return {"cluster": np.array(names)[owners], "size": sizes[owners]} | columns, owners


def profile(
    table: Data,
    labels: Any,
    metric: Metric | None = None,
    *,
    layout: Literal["wide", "long"] = "wide",
    distances: Data | bool = True,
    n_threads: int | None = None,
    progress: Progress = False,
    **metric_kw: Any,
) -> Data:
    """Describe each cluster: its size, its shape, and its typical values.

    Parameters
    ----------
    table : frame, array or sparse matrix of shape (n, d)
    labels : sequence of length n
        Any hashable values.
    metric : str or callable, optional
        As in `pdist`. By default Euclidean, omitting missing values, or Gower if a column holds
        categories or times.
    layout : {"wide", "long"}
        A row for each cluster; or for each cluster and variable or level, those that set the
        cluster apart the most first.
    distances : array, frame or bool
        What was clustered, if that was not `table`: a condensed vector, a square matrix, or
        other observations, such as scaled ones. False leaves out the four columns that need
        distances, which take all the time on a large table.
    n_threads, progress, **metric_kw
        As in `pdist`. A column that ``kinds`` makes non-numeric is summarised by its levels.

    Returns
    -------
    A frame of the library of `table`, or a structured array
        Clusters are in the order of the sorted labels, and the rows labelled -1 follow. Both
        layouts have these columns:

        - ``cluster``: the label as text.
        - ``size``.
        - ``medoid``: the position of the member with the least sum of distances to the others.
        - ``diameter``: the greatest distance between two members.
        - ``separation``: the least distance from a member to another cluster.
        - ``metric``: the name of the one that those three are in.

        The wide layout ends with a row ``"all"``, and has:

        - ``x_mean`` and ``x_median`` for a column x of numbers or times; for any other,
          ``x_mode`` and ``x_mode_share``, its share of the values present.
        - ``x_missing``: the share of values that are missing.

        The long layout has:

        - ``variable``, and for a category, ``level``.
        - ``mean`` and ``sd`` of numbers, or a level's ``share`` of the values present. Times are
          in days; those of dates count from 1970, and ``level`` spells out their mean.
        - ``overall``: the mean or the share in all rows.
        - ``effect``: the difference from that, in standard deviations of all rows.
        - ``missing``: the share of values that are missing.

        Rows labelled -1 take no part in distances, and their own medoid is -1. Pairs of
        rows with no column in common are skipped.
    """
    if layout not in ("wide", "long"):
        raise ValueError(f'layout must be "wide" or "long", not {layout!r}')
    variables = _variables.read(table, metric_kw.get("kinds"))
    partition = Partition(labels, variables.n_rows, table).require(1, "a profile")
    if metric is None:
        _square.refuse(table, "pass the table that it was computed from")
    geometry = {}
    with core.Job(n_threads, progress) as job:
        if distances is not False:
            distances = True if distances is None else distances
            measured = _measured(table, variables, distances, metric, metric_kw)
            geometry = _geometry(job, *measured, partition)
        elif not callable(metric):
            _metrics.look_up(metric or "gower").check_keywords(metric_kw)
    if layout == "wide":
        return _containers.table_like(table, _wide_columns(variables, partition, geometry))
    columns, groups = _long_columns(variables, partition)
    columns |= {name: values[groups] for name, values in geometry.items()}
    return _containers.table_like(table, columns)
