cdef extern from "hierarchy/adjacency/adjacency.h" nogil:
    ctypedef struct fc_connectivity:
        fc_index n, n_edges
        const fc_index* first
        const fc_index* second
    void fc_edge_distances(fc_job*, const fc_source*, fc_connectivity, double* out)
    fc_index fc_link_edges(
        fc_job*, fc_connectivity, const double* distances, fc_method, double* sizes, fc_edge*)
    fc_index fc_link_adjacent_centroids(
        fc_job*, fc_connectivity, double* rows, fc_index d, const double* sizes, fc_edge*)
    void fc_write_constrained_linkage(fc_job*, fc_edge*, fc_index count, fc_index n, double* Z)


cdef fc_connectivity connectivity_of(first, second, fc_index n) except *:
    """The arrays must be private, since they are checked only once."""
    cdef fc_index count = len(first)
    cdef fc_connectivity graph = fc_connectivity(
        n=n, n_edges=count, first=indices(first, count), second=indices(second, count))
    if max(n, count) >= 2**31:
        raise ValueError("connectivity may have at most 2**31 rows, and as many edges")
    for ends in first, second:
        if count and not 0 <= ends.min() <= ends.max() < n:
            raise ValueError("the core was given an edge to a row that does not exist")
    if (first == second).any():
        raise ValueError("the core was given an edge from a row to itself")
    return graph


def edge_distances(Job job not None, Source source not None, first, second):
    """Return the distance between each of these pairs of rows."""
    cdef fc_connectivity graph = connectivity_of(first, second, source.state.n)
    distances = job.empty((graph.n_edges,))
    cdef double* out = out_doubles(distances, graph.n_edges)
    with nogil:
        fc_edge_distances(&job.state, &source.state, graph, out)
    job.finish()
    return distances


def constrained_linkage(
    Job job not None, str method, first, second, cnp.ndarray values not None,
    cnp.ndarray sizes not None
):
    """`values` are the rows under "ward", and otherwise the edges' distances.

    The rows and the sizes are overwritten.
    """
    cdef fc_index n = extent(sizes, 0)
    cdef fc_connectivity graph = connectivity_of(first, second, n)
    cdef fc_method rule = METHODS[method]
    cdef fc_index d = extent(values, 1) if rule == FC_WARD else 0
    cdef double* numbers = out_doubles(values, n * d if rule == FC_WARD else graph.n_edges)
    cdef double* weights = out_doubles(sizes, n)
    cdef cnp.ndarray edges = job.empty((n,), EDGE)
    cdef fc_edge* merges = <fc_edge*>cnp.PyArray_DATA(edges)
    Z = job.empty((n - 1, 4))
    cdef double* z = out_doubles(Z, 4 * (n - 1))
    cdef fc_index count
    with nogil:
        if rule == FC_WARD:
            count = fc_link_adjacent_centroids(&job.state, graph, numbers, d, weights, merges)
        else:
            count = fc_link_edges(&job.state, graph, numbers, rule, weights, merges)
        fc_write_constrained_linkage(&job.state, merges, count, n, z)
    job.finish()
    return Z
