"""Single linkage of a sparse graph, by Kruskal's algorithm."""

import numpy as np

from fastclust._bindings import core
from fastclust._graph import Graph
from fastclust._types import Floats


def check_options(method: object, optimal_ordering: bool) -> None:
    if method != "single" or optimal_ordering:
        what = "optimal_ordering" if method == "single" else "this method"
        raise ValueError(
            f"{what} needs every distance, and a sparse graph leaves some out. Use plain single "
            "linkage, or pass the observations, with the graph as connectivity if it should "
            "restrict the merges"
        )


def single_linkage(job: core.Job, graph: Graph) -> Floats:
    """Components join last, at infinity, in the order of their first rows."""
    if graph.n == 0:
        raise ValueError("y is empty, so there is nothing to cluster")
    count = len(graph.first)
    edges = job.empty((count + graph.n - 1,), core.EDGE)
    given, to_first_row = edges[:count], edges[count:]
    for field, values in zip(("a", "b", "height"), graph[:3], strict=True):
        given[field] = values  # Python looks for Ctrl-C at each turn of a loop
    to_first_row["a"] = 0
    to_first_row["b"] = np.arange(1, graph.n)
    to_first_row["height"] = np.inf
    return core.linkage_of_edges(job, edges, graph.n)
