cdef extern from "density/dbscan.h" nogil:
    ctypedef struct fc_dbscan_options:
        double eps, min_samples
        const double* weights
    ctypedef struct fc_neighborhoods:
        fc_index n
        const fc_index* starts
        const fc_index* neighbors
    void fc_dbscan(fc_neighbor_index*, fc_dbscan_options, fc_index* labels, c_bool* is_core)
    void fc_expand_clusters(fc_job*, fc_neighborhoods, const c_bool* is_core, fc_index* labels)

cdef extern from "density/edge_lists.h" nogil:
    void fc_list_edges(
        fc_job*, const fc_index* rows, const double* distances, fc_index count, fc_index n,
        fc_index* starts, fc_best* lists)

cdef extern from "density/reachability.h" nogil:
    void fc_reachability_linkage(
        fc_neighbor_index*, fc_index min_samples, double alpha, double* core, double* Z)

cdef extern from "density/selection.h" nogil:
    ctypedef struct fc_density_cluster:
        pass
    ctypedef struct fc_condensed_tree:
        fc_index n, n_clusters
        fc_density_cluster* clusters
        fc_index* last_cluster
        double* exit_height
    ctypedef struct fc_selection_options:
        c_bool takes_leaves, allows_root
        double epsilon
        fc_index max_size
    ctypedef struct fc_selected:
        pass
    fc_index fc_most_clusters(fc_index n, fc_index min_size)
    void fc_condense_tree(fc_job*, const double* Z, fc_index min_size, fc_condensed_tree*)
    void fc_outlier_scores(const fc_condensed_tree*, double* scores)
    fc_index fc_select_clusters(
        fc_job*, const fc_condensed_tree*, fc_selection_options, fc_selected*, fc_index* labels,
        double* strengths)

cdef object DENSITY_CLUSTER = np.dtype([
    ("parent", np.int64),
    ("size", np.int64),
    ("birth", np.float64),
    ("death", np.float64),
    ("lowest", np.float64),
    ("stability", np.float64),
])
cdef object SELECTED = np.dtype([("cluster", np.int64), ("limit", np.float64)])


def dbscan(
    Job job not None, IndexRequest request not None, double eps, double min_samples, weights
):
    """Return the labels, and a mask of the core rows."""
    cdef fc_index n = request.source.state.n
    cdef fc_dbscan_options options = fc_dbscan_options(
        eps=eps, min_samples=min_samples, weights=doubles(weights, n))
    labels = job.empty((n,), np.int64)
    is_core = job.empty((n,), np.bool_)
    cdef fc_index* to_labels = out_indices(labels, n)
    cdef c_bool* to_core = <c_bool*>pointer(is_core, cnp.NPY_BOOL, n, True)
    cdef fc_neighbor_index* index = request.build(job)
    with nogil:
        fc_dbscan(index, options, to_labels, to_core)
    job.finish()
    return labels, is_core


def list_edges(
    Job job not None, cnp.ndarray rows not None, cnp.ndarray distances not None, fc_index n
):
    """Return the edges' order by row and then by distance, and where each row starts in it."""
    cdef fc_index count = len(rows)
    cdef const fc_index* from_rows = indices(rows, count)
    cdef const double* lengths = doubles(distances, count)
    if count > 0 and (rows.min() < 0 or rows.max() >= n or np.isnan(distances.min())):
        raise ValueError("the core was given an edge with no row or no distance")
    starts = job.empty((n + 1,), np.int64)
    cdef fc_index* to_starts = out_indices(starts, n + 1)
    cdef cnp.ndarray lists = job.empty((count,), PAIR)
    cdef fc_best* to_lists = <fc_best*>cnp.PyArray_DATA(lists)
    with nogil:
        fc_list_edges(&job.state, from_rows, lengths, count, n, to_starts, to_lists)
    job.finish()
    return lists["second"], starts


def expand_clusters(
    Job job not None, cnp.ndarray starts not None, cnp.ndarray neighbors not None,
    cnp.ndarray is_core not None
):
    """Return DBSCAN's labels, for neighbourhoods that are given as compressed rows."""
    cdef fc_index n = len(is_core), count = len(neighbors)
    cdef fc_neighborhoods graph = fc_neighborhoods(
        n=n, starts=indices(starts, n + 1), neighbors=indices(neighbors, count))
    if starts.min() < 0 or starts.max() > count:
        raise ValueError("the core was given a neighbourhood that does not exist")
    if count > 0 and (neighbors.min() < 0 or neighbors.max() >= n):
        raise ValueError("the core was given an edge to a row that does not exist")
    cdef const c_bool* mask = <c_bool*>pointer(is_core, cnp.NPY_BOOL, n, False)
    labels = job.empty((n,), np.int64)
    cdef fc_index* to_labels = out_indices(labels, n)
    with nogil:
        fc_expand_clusters(&job.state, graph, mask, to_labels)
    job.finish()
    return labels


def reachability_linkage(
    Job job not None, IndexRequest request not None, fc_index min_samples, double alpha
):
    """Return the core distances, and the linkage matrix of the mutual reachabilities."""
    cdef fc_index n = request.source.state.n
    if not 1 <= min_samples <= n or request.queries is not None:
        raise ValueError("the core was asked for neighbours that are not there")
    core_distances = job.empty((n,))
    Z = job.empty((n - 1, 4))
    cdef double* to_core = out_doubles(core_distances, n)
    cdef double* z = out_doubles(Z, 4 * (n - 1))
    cdef fc_neighbor_index* index = request.build(job)
    with nogil:
        fc_reachability_linkage(index, min_samples, alpha, to_core, z)
    job.finish()
    return core_distances, Z


def extract_clusters(
    Job job not None, cnp.ndarray Z not None, fc_index min_size, *, bint takes_leaves,
    bint allows_root, double epsilon, fc_index max_size
):
    """Condense a valid linkage matrix that nobody else can change, and select from it.

    Returns a dict of the arrays that condensed_tree.h and selection.h describe.
    """
    cdef fc_index n = extent(Z, 0) + 1
    if min_size < 2:
        raise ValueError("the core needs clusters of two rows or more")
    cdef const double* z = doubles(Z, 4 * (n - 1))
    cdef cnp.ndarray clusters = job.empty((fc_most_clusters(n, min_size),), DENSITY_CLUSTER)
    cdef cnp.ndarray selected = job.empty((len(clusters),), SELECTED)
    by_row = {
        "last_cluster": job.empty((n,), np.int64),
        "exit_height": job.empty((n,)),
        "outlier_scores": job.empty((n,)),
        "labels": job.empty((n,), np.int64),
        "strengths": job.empty((n,)),
    }
    cdef fc_condensed_tree tree = fc_condensed_tree(
        n=n,
        n_clusters=0,
        clusters=<fc_density_cluster*>cnp.PyArray_DATA(clusters),
        last_cluster=out_indices(by_row["last_cluster"], n),
        exit_height=out_doubles(by_row["exit_height"], n),
    )
    cdef fc_selection_options options = fc_selection_options(
        takes_leaves=takes_leaves, allows_root=allows_root, epsilon=epsilon, max_size=max_size)
    cdef fc_selected* to_selected = <fc_selected*>cnp.PyArray_DATA(selected)
    cdef double* scores = out_doubles(by_row["outlier_scores"], n)
    cdef fc_index* labels = out_indices(by_row["labels"], n)
    cdef double* strengths = out_doubles(by_row["strengths"], n)
    cdef fc_index count
    with nogil:
        fc_condense_tree(&job.state, z, min_size, &tree)
        count = fc_select_clusters(&job.state, &tree, options, to_selected, labels, strengths)
        if job.state.status == FC_OK:
            fc_outlier_scores(&tree, scores)
    job.finish()
    return by_row | {
        "clusters": clusters[:tree.n_clusters].copy(), "selected": selected[:count].copy()}
