cdef extern from "kernels/sums.h":
    const int FC_EXTREMES

cdef extern from "validity/census.h" nogil:
    ctypedef struct fc_partitions:
        fc_index n_rows, n_cells, count
        const fc_index* rows
        const fc_index* cells
        const fc_index* clusters
    ctypedef struct fc_census:
        double* within
        double* between
        double* neighbour
        double* extremes
    ctypedef struct fc_census_options:
        c_bool allow_negative, skip_nan
        fc_index table_size
    void fc_take_census(fc_job*, const fc_source*, fc_partitions, fc_census_options, fc_census)

cdef extern from "validity/spread.h" nogil:
    ctypedef struct fc_spread:
        const fc_index* anchors
        const fc_index* sizes
        double* units
        double* offsets
        double* squares
    void fc_measure_spread(
        fc_job*, const double* rows, fc_index n, fc_index d, const fc_index* clusters,
        fc_index k, fc_spread)


cdef const fc_index* indices_between(
    object array, fc_index count, fc_index low, fc_index end
) except NULL:
    cdef const fc_index* values = indices(<cnp.ndarray?>array, count)
    cdef fc_index i
    if count == 0:
        raise ValueError("the core was given an empty list of indices")
    for i in range(count):
        if not low <= values[i] < end:
            raise ValueError("the core was given an index out of range")
    return values


def count_labels(cnp.ndarray labels not None):
    """Recode small integers from -1 up in place, and list those in use; or return None."""
    cdef fc_index n = extent(labels, 0), high = -1, i
    cdef fc_index* codes = out_indices(labels, n)
    for i in range(n):
        if not -1 <= codes[i] <= 2 * n:
            return None
        high = max(high, codes[i])
    table = np.zeros(high + 2, np.int64)
    cdef fc_index* ranks = out_indices(table, high + 2) + 1
    cdef list names = []
    for i in range(n):
        ranks[codes[i]] = True
    for i in range(high + 1):
        if ranks[i]:
            ranks[i] = len(names)
            names.append(i)
    table[0] = -1
    for i in range(n):
        codes[i] = ranks[codes[i]]
    return labels, names


def census(
    Job job not None, Source source not None, cnp.ndarray rows not None, cells,
    cnp.ndarray clusters not None, fc_index table_size, *, bint want_extremes=False,
    bint allow_negative=False, bint skip_nan=False
):
    """Return the within, between and neighbour of each partition and row, and the extremes."""
    cdef fc_index n = extent(rows, 0), count = extent(clusters, 0)
    cdef fc_index n_cells = extent(clusters, 1)
    cdef fc_partitions partitions = fc_partitions(
        n, n_cells, count,
        indices_between(rows, n, 0, source.state.n),
        indices_between(cells, n, 0, n_cells),
        indices_between(clusters, count * n_cells, 0, n_cells),
    )
    sums = job.empty((3, count, n))
    extremes = job.empty((FC_EXTREMES, n)) if want_extremes else None
    cdef double* to = out_doubles(sums, 3 * count * n)
    cdef fc_census out = fc_census(
        to, to + count * n, to + 2 * count * n, out_doubles(extremes, FC_EXTREMES * n)
    )
    cdef fc_census_options options = fc_census_options(allow_negative, skip_nan, table_size)
    with nogil:
        fc_take_census(&job.state, &source.state, partitions, options, out)
    job.finish()
    return sums, extremes


def widths(within, neighbour, cnp.ndarray clusters not None, cnp.ndarray sizes not None):
    """Return the silhouette widths for a census."""
    cdef fc_index n = extent(clusters, 0), k = extent(sizes, 0), i, mates
    cdef const fc_index* codes = indices_between(clusters, n, 0, k)
    cdef const fc_index* counts = indices(sizes, k)
    cdef const double* sums = doubles(<cnp.ndarray?>within, n)
    cdef const double* means = doubles(<cnp.ndarray?>neighbour, n)
    result = new_vector(n, cnp.NPY_FLOAT64)
    cdef double* out = out_doubles(result, n)
    cdef double a, b
    for i in range(n):
        mates = counts[codes[i]] - 1
        a = max(sums[i], 0.0) / max(mates, 1)  # rounding may leave a negative
        b = max(means[i], 0.0)
        out[i] = 0 if mates == 0 or a == b else (b - a) / max(a, b)
    return result


def spread(
    Job job not None, cnp.ndarray rows not None, clusters, cnp.ndarray anchors not None, sizes
):
    """Return the clusters' units and offsets from their anchors, and the rows' squares."""
    cdef fc_index n = extent(rows, 0), d = extent(rows, 1), k = extent(anchors, 0)
    cdef const double* x = doubles(rows, n * d)
    cdef const fc_index* codes = indices_between(clusters, n, -1, k)
    units, offsets, squares = job.empty((k,)), job.empty((k, d)), job.empty((n,))
    cdef fc_spread out = fc_spread(
        indices_between(anchors, k, 0, n), indices_between(sizes, k, 1, n + 1),
        out_doubles(units, k), out_doubles(offsets, k * d), out_doubles(squares, n),
    )
    with nogil:
        fc_measure_spread(&job.state, x, n, d, codes, k, out)
    job.finish()
    return units, offsets, squares
