cdef extern from "kernels/sums.h":
    const int FC_EXTREMES

cdef extern from "validity/cluster_sums.h" nogil:
    ctypedef struct fc_grouping:
        fc_index n_rows, n_groups
        const fc_index* rows
        const fc_index* groups
    ctypedef struct fc_partitions:
        fc_grouping grouping
        fc_index count
        const fc_index* clusters
    ctypedef struct fc_cluster_sums:
        double* within
        double* between
        double* neighbour
        double* extremes
    ctypedef struct fc_cluster_sums_options:
        c_bool allow_negative, skip_nan
        fc_index max_sums
    void fc_sum_by_cluster(
        fc_job*, const fc_source*, fc_partitions, fc_cluster_sums_options, fc_cluster_sums)
    void fc_sum_by_group(
        fc_job*, const fc_source*, fc_grouping, const fc_index* queries, fc_index n_queries,
        double* out)

cdef extern from "validity/centroids.h" nogil:
    ctypedef struct fc_clustered_rows:
        fc_index k
        const fc_index* clusters
        const fc_index* origins
        const fc_index* sizes
    ctypedef struct fc_labelled_centroids:
        double* units
        double* offsets
        double* squares
    void fc_find_centroids(fc_job*, const fc_rows*, fc_clustered_rows, fc_labelled_centroids)


cdef const fc_index* indices_between(
    object array, fc_index count, fc_index low, fc_index end
) except NULL:
    """The array must be private, or another thread could undo the check."""
    cdef const fc_index* values = indices(<cnp.ndarray?>array, count)
    cdef fc_index i
    if count == 0:
        raise ValueError("the core was given an empty list of indices")
    for i in range(count):
        if not low <= values[i] < end:
            raise ValueError("the core was given an index out of range")
    return values


cdef int finish_on_part(Job job, row_numbers) except -1:
    """Finish a call on some of the user's rows, so that an error gives the user's numbers."""
    if row_numbers is not None and job.state.status in (FC_NOT_FINITE, FC_NEGATIVE):
        job.state.culprits[0] = row_numbers[job.state.culprits[0]]
        job.state.culprits[1] = row_numbers[job.state.culprits[1]]
    return job.finish()


cdef fc_grouping grouping_of(Source source, cnp.ndarray rows, groups, fc_index count) except *:
    cdef fc_index n = extent(rows, 0)
    return fc_grouping(
        n_rows=n,
        n_groups=count,
        rows=indices_between(rows, n, 0, source.state.n),
        groups=indices_between(groups, n, 0, count),
    )


def sum_by_cluster(
    Job job not None, Source source not None, cnp.ndarray rows not None, groups,
    cnp.ndarray clusters not None, *, fc_index max_sums, bint want_extremes=False,
    bint allow_negative=False, bint skip_nan=False
):
    """Return the within, between and neighbour of each partition and row, and the extremes."""
    cdef fc_index n = extent(rows, 0)
    cdef fc_index count = extent(clusters, 0)
    cdef fc_index n_groups = extent(clusters, 1)
    cdef fc_partitions partitions = fc_partitions(
        grouping=grouping_of(source, rows, groups, n_groups),
        count=count,
        clusters=indices_between(clusters, count * n_groups, 0, n_groups),
    )
    cdef fc_cluster_sums_options options = fc_cluster_sums_options(
        allow_negative=allow_negative, skip_nan=skip_nan, max_sums=max_sums
    )
    sums = job.empty((3, count, n))
    extremes = job.empty((FC_EXTREMES, n)) if want_extremes else None
    cdef double* first = out_doubles(sums, 3 * count * n)
    cdef fc_cluster_sums out = fc_cluster_sums(
        within=first,
        between=first + count * n,
        neighbour=first + 2 * count * n,
        extremes=out_doubles(extremes, FC_EXTREMES * n),
    )
    with nogil:
        fc_sum_by_cluster(&job.state, &source.state, partitions, options, out)
    job.finish()
    return sums, extremes


def sum_by_group(
    Job job not None, Source source not None, cnp.ndarray queries not None,
    cnp.ndarray rows not None, groups, fc_index n_groups, *, row_numbers=None
):
    """Return the sums of the distances from each of `queries` to each group of `rows`."""
    cdef fc_grouping grouping = grouping_of(source, rows, groups, n_groups)
    cdef fc_index n_queries = extent(queries, 0)
    cdef const fc_index* points = indices_between(queries, n_queries, 0, source.state.n)
    sums = job.empty((n_queries, n_groups))
    cdef double* out = out_doubles(sums, n_queries * n_groups)
    with nogil:
        fc_sum_by_group(&job.state, &source.state, grouping, points, n_queries, out)
    finish_on_part(job, row_numbers)
    return sums


def centroids(
    Job job not None, cnp.ndarray matrix not None, clusters, cnp.ndarray origins not None, sizes
):
    """Return the clusters' units and offsets from their origins, and the rows' squares."""
    cdef fc_index n = extent(matrix, 0)
    cdef fc_index d = extent(matrix, 1)
    cdef fc_index k = extent(origins, 0)
    cdef fc_rows rows = fc_dense_rows(doubles(matrix, n * d), n, d)
    cdef fc_clustered_rows partition = fc_clustered_rows(
        k=k,
        clusters=indices_between(clusters, n, -1, k),
        origins=indices_between(origins, k, 0, n),
        sizes=indices_between(sizes, k, 1, n + 1),
    )
    units = job.empty((k,))
    offsets = job.empty((k, d))
    squares = job.empty((n,))
    cdef fc_labelled_centroids out = fc_labelled_centroids(
        units=out_doubles(units, k),
        offsets=out_doubles(offsets, k * d),
        squares=out_doubles(squares, n),
    )
    with nogil:
        fc_find_centroids(&job.state, &rows, partition, out)
    job.finish()
    return units, offsets, squares
