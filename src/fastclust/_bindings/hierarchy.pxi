cdef extern from "hierarchy/plan.h" nogil:
    ctypedef enum fc_method:
        FC_SINGLE, FC_COMPLETE, FC_AVERAGE, FC_WEIGHTED_AVERAGE, FC_WARD, FC_CENTROID
        FC_MEDIAN, FC_USER_RULE
    ctypedef struct fc_union:
        double size_x, size_y, distance
        const double* to_x
        const double* to_y
        const double* sizes
    ctypedef struct fc_linkage_options:
        fc_method method
        c_bool scipy_ties, squared
        const double* weights
        c_bool ward_start
        double* workspace
        c_bool (*rule)(void*, const fc_union*, fc_index, double*) noexcept nogil
        void* rule_context
        fc_index_kind* index_kind
    const char* fc_linkage(
        fc_job*, const fc_source*, fc_linkage_options, const char* forced, double* Z)
    const char* fc_plan_row(fc_index row)

cdef dict METHODS = {
    "single": FC_SINGLE,
    "complete": FC_COMPLETE,
    "average": FC_AVERAGE,
    "weighted": FC_WEIGHTED_AVERAGE,
    "ward": FC_WARD,
    "centroid": FC_CENTROID,
    "median": FC_MEDIAN,
}


cdef cnp.ndarray copy_of(const double* values, fc_index count):
    cdef cnp.ndarray copy = new_vector(count, cnp.NPY_FLOAT64)
    memcpy(cnp.PyArray_DATA(copy), values, count * sizeof(double))
    return copy


cdef c_bool call_rule(
    void* context, const fc_union* merge, fc_index count, double* out
) noexcept with gil:
    job, rule = <tuple>context
    try:
        result = rule(
            copy_of(merge.to_x, count), copy_of(merge.to_y, count), merge.distance,
            merge.size_x, merge.size_y, copy_of(merge.sizes, count),
        )
        memcpy(out, doubles(<cnp.ndarray?>result, count), count * sizeof(double))
    except BaseException as error:
        (<Job>job).stop(error)
        return False
    return True


def plan_rows():
    """Return the names of the plan's rows."""
    names = []
    while fc_plan_row(len(names)) != NULL:
        names.append(fc_plan_row(len(names)).decode())
    return names


def linkage(
    Job job not None, Source source not None, method, *, bint squared, weights=None,
    bint ward_start=False, bint overwrite=False, bint scipy_ties=True, str forced=None,
    str index=None
):
    """Return the linkage matrix, the plan's row that made it, and the index that it used.

    `method` is a built-in's name, or a function that returns a union's distances.
    """
    cdef fc_index n = source.state.n
    cdef fc_index_kind kind = INDEX_KINDS.index(index)
    cdef tuple context = (job, method)
    cdef fc_linkage_options options = fc_linkage_options(
        method=FC_USER_RULE,
        scipy_ties=scipy_ties,
        squared=squared,
        weights=doubles(weights, n),
        ward_start=ward_start and weights is not None,
        workspace=NULL,
        rule=call_rule,
        rule_context=<void*>context,
        index_kind=&kind,
    )
    if isinstance(method, str):
        options.method = METHODS[method]
        options.rule = NULL
    if overwrite and source.state.stored != NULL:
        options.workspace = out_doubles(source.array, fc_pairs(n))
    cdef bytes encoded = None if forced is None else forced.encode()
    cdef const char* row = NULL
    if forced is not None:
        row = encoded
    Z = new_matrix(n - 1, 4)
    cdef double* z = out_doubles(Z, 4 * (n - 1))
    with nogil:
        row = fc_linkage(&job.state, &source.state, options, row, z)
    if not job.finish():
        raise ValueError(f"the engine {forced!r} cannot do this problem")
    return Z, row.decode(), INDEX_KINDS[kind]


cdef extern from "graph/kruskal.h" nogil:
    ctypedef struct fc_edge:
        fc_index a, b
        double height
    fc_index fc_kruskal(fc_job*, const fc_edge*, fc_index count, fc_index n, fc_edge* forest)
    void write_edges "fc_write_linkage"(fc_job*, const fc_edge*, fc_index n, c_bool, double* Z)

EDGE = np.dtype([("a", np.int64), ("b", np.int64), ("height", np.float64)])


def spanning_forest(Job job not None, cnp.ndarray edges not None, fc_index n):
    """Return the lightest forest among edges of dtype EDGE between n rows."""
    # NumPy copies bytes far faster than records.
    edges = np.ascontiguousarray(edges, EDGE).view(np.uint8).copy().view(EDGE)
    cdef const fc_edge* given = <fc_edge*>cnp.PyArray_DATA(edges)
    cdef fc_index count = cnp.PyArray_SIZE(edges), at, kept
    for at in range(count):
        if at % 65536 == 0:
            PyErr_CheckSignals()
        if not (0 <= given[at].a < n and 0 <= given[at].b < n):
            raise ValueError("the core was given an edge to a row that does not exist")
        if given[at].height != given[at].height:
            raise ValueError("the core was given an edge with no height")
    cdef cnp.ndarray forest = job.empty((min(count, n),), EDGE)
    cdef fc_edge* to = <fc_edge*>cnp.PyArray_DATA(forest)
    with nogil:
        kept = fc_kruskal(&job.state, given, count, n, to)
    job.finish()
    return forest[:kept]


def linkage_of_edges(Job job not None, cnp.ndarray edges not None, fc_index n):
    """Return the single linkage of a connected graph."""
    cdef cnp.ndarray tree = spanning_forest(job, edges, n)
    if len(tree) != n - 1:
        raise ValueError("the core was given a graph that is not connected")
    Z = job.empty((n - 1, 4))
    cdef const fc_edge* merges = <fc_edge*>cnp.PyArray_DATA(tree)
    cdef double* to = out_doubles(Z, 4 * (n - 1))
    with nogil:
        write_edges(&job.state, merges, n, False, to)
    job.finish()
    return Z
