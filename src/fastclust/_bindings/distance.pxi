include "rows.pxi"

cdef extern from "distance/source.h" nogil:
    ctypedef enum fc_mode:
        FC_PLAIN, FC_WEIGHTED, FC_OMIT_NAN
    ctypedef struct fc_formula:
        int extra_parameters
    ctypedef struct fc_metric:
        fc_index d
        int geometry
    ctypedef struct fc_source:
        fc_index n
        const void* stored
        c_bool is_float32, is_square
        fc_rows rows
        fc_metric metric
    fc_source fc_source_subset(const fc_source*, const fc_index* list, fc_index count)
    double fc_source_cost(const fc_source*)
    fc_index fc_pairs(fc_index n)
    fc_index fc_condensed_row(fc_index n, fc_index i)
    c_bool fc_metric_init(
        fc_metric*, const char* formula, fc_mode, fc_index d, fc_index features,
        const double* weights, double p)
    const fc_formula* fc_find_formula(const char* name)
    void fc_unit_rows(fc_job*, const fc_rows*, const double* weights, c_bool centre, double* out)

cdef extern from "distance/sparse.h" nogil:
    c_bool fc_sparse_metric_init(fc_metric*, const char* formula, const fc_rows*)

cdef extern from "distance/moments.h" nogil:
    void fc_moments(
        fc_job*, const double* rows, fc_index n, fc_index d, double ddof, double* out)
    void fc_extremes(fc_job*, const double* rows, fc_index n, fc_index d, double* out)
    void fc_rescale(
        fc_job*, const double* rows, fc_index n, fc_index d, const double* half_origin,
        const double* half_unit, double* out)

cdef extern from "distance/pairwise.h" nogil:
    void fc_pdist(fc_job*, const fc_source*, void* out, c_bool as_float32)
    void fc_cdist(fc_job*, const fc_rows* queries, const fc_source*, void* out, c_bool as_float32)
    void fc_cdist_normalizing(
        fc_job*, const fc_rows* queries, const fc_source*, void* out, c_bool as_float32)

cdef extern from "distance/widening.h" nogil:
    void fc_widen_rows(fc_job*, const fc_rows*, void* out, c_bool as_float32)

cdef extern from "distance/gather.h" nogil:
    void fc_gather_triangle(
        fc_job*, const fc_source*, const fc_index* list, fc_index count, void* out,
        c_bool as_float32)

cdef extern from "distance/storage.h" nogil:
    ctypedef struct fc_access:
        double reads
        c_bool by_rows
        double budget
    c_bool fc_worth_storing(fc_job*, const fc_source*, fc_access)

cdef extern from "distance/scan.h" nogil:
    c_bool fc_validate(fc_job*, const fc_source*, c_bool squared, fc_best* nearest)

cdef extern from "distance/square.h" nogil:
    void fc_expand(fc_job*, const void* condensed, fc_index n, size_t item, void* square)
    void fc_condense(fc_job*, const void* square, fc_index n, size_t item, void* condensed)
    c_bool fc_find_asymmetry(fc_job*, const fc_source*, double tolerance, fc_index* pair)


cdef class Source:
    """The distances between n points: stored, or computed from rows."""

    cdef fc_source state
    cdef readonly object array  # the distances, the rows, or SparseRows
    cdef object weights
    cdef readonly cnp.ndarray row_list  # unless None, the points are these rows of the array

    @property
    def n(self):
        return self.state.n

    @property
    def is_stored(self):
        return self.state.stored != NULL

    @property
    def is_sparse(self):
        return fc_is_sparse(&self.state.rows)

    @property
    def cost(self):
        """Nanoseconds a distance, roughly."""
        return fc_source_cost(&self.state)

    @property
    def geometry(self):
        """The metric's fc_geometry, by name."""
        names = (None, "euclidean", "squared", "half_squared", "great_circle", "minkowski")
        return names[self.state.metric.geometry]


def stored(cnp.ndarray array not None, fc_index n):
    cdef Source source = Source.__new__(Source)
    source.array = array
    source.state.n = n
    source.state.is_float32 = is_float32(array)
    source.state.is_square = cnp.PyArray_NDIM(array) == 2
    source.state.stored = reals(array, n * n if source.state.is_square else fc_pairs(n), False)
    return source


cpdef bint is_ready(array):
    """Whether this is a plain array of real numbers that the core can read as it lies."""
    return (
        cnp.PyArray_CheckExact(array)
        and cnp.PyArray_ISCARRAY_RO(array)
        and (cnp.PyArray_TYPE(array) == cnp.NPY_FLOAT64 or is_float32(array))
    )


def computed(
    rows, str formula, weights, double p, fc_index features, bint omit, bint to_search=False
):
    """Return the source of float64 rows, dense or sparse, that are encoded for the formula.

    They may be float32 if the source is only `to_search`, by nearest_neighbors or pairs_within.
    """
    cdef Source source = Source.__new__(Source)
    cdef fc_source* state = &source.state
    cdef fc_mode mode = FC_OMIT_NAN if omit else FC_PLAIN if weights is None else FC_WEIGHTED
    cdef bytes name = formula.encode()
    cdef const fc_formula* traits = fc_find_formula(name)
    state.rows = rows_of(rows)
    if not (to_search and state.rows.dtype == FC_FLOAT32):
        state.rows = float64_rows_of(rows)
    state.n = state.rows.n
    cdef fc_index d = state.rows.d
    source.array = rows
    source.weights = np.ones(d) if omit and weights is None else weights
    if traits != NULL and fc_metric_init(
        &state.metric, name, mode, d, features,
        doubles(source.weights, (1 + traits.extra_parameters) * d), p
    ):
        if not fc_is_sparse(&state.rows):
            return source
        if not omit and fc_sparse_metric_init(&state.metric, name, &state.rows):
            return source
    raise ValueError(f"the core has no such form of the formula {formula!r}")


def condensed_index(fc_index n, fc_index i, fc_index j):
    return fc_condensed_row(n, i) + j


def unit_rows(Job job not None, matrix, weights, bint centre):
    """Return rows of unit length, dense or sparse as they came."""
    cdef fc_rows rows = rows_of(matrix)
    cdef bint is_sparse = fc_is_sparse(&rows)
    if is_sparse and centre:
        raise ValueError("the core cannot centre sparse rows")
    out = job.empty(matrix.values.shape if is_sparse else (rows.n, rows.d))
    cdef const double* w = doubles(weights, rows.d)
    cdef double* to = out_doubles(out, cnp.PyArray_SIZE(out))
    with nogil:
        fc_unit_rows(&job.state, &rows, w, centre, to)
    job.finish()
    return matrix.with_values(out) if is_sparse else out


def column_statistics(Job job not None, cnp.ndarray rows not None, ddof=None):
    """Return the least values, greatest and counts; given ddof, means and deviations too."""
    cdef fc_index n = extent(rows, 0), d = extent(rows, 1), count = 3 if ddof is None else 5
    out = job.empty((count, d))
    cdef const double* x = doubles(rows, n * d)
    cdef double* to = out_doubles(out, count * d)
    cdef double lost = ddof or 0
    with nogil:
        if count == 3:
            fc_extremes(&job.state, x, n, d, to)
        else:
            fc_moments(&job.state, x, n, d, lost, to)
    job.finish()
    return out


def rescale(
    Job job not None, cnp.ndarray rows not None, cnp.ndarray half_origin not None,
    cnp.ndarray half_unit not None, cnp.ndarray out not None
):
    cdef fc_index n = extent(rows, 0), d = extent(rows, 1)
    cdef const double* x = doubles(rows, n * d)
    cdef const double* origin = doubles(half_origin, d)
    cdef const double* unit = doubles(half_unit, d)
    cdef double* to = out_doubles(out, n * d)
    with nogil:
        fc_rescale(&job.state, x, n, d, origin, unit, to)
    job.finish()
    return out


cdef int require_rows(Source source) except -1:
    if source.state.stored != NULL:
        raise ValueError("the core needs rows here, not stored distances")
    return require_float64(source)


cdef int require_float64(Source source) except -1:
    if source.state.rows.dtype != FC_FLOAT64:
        raise ValueError("the core can only search float32 rows")
    return 0


cdef fc_rows queries_for(Source source, object rows) except *:
    """Return a view of rows that are encoded as those of a computed source are."""
    cdef fc_rows queries = float64_rows_of(rows)
    cdef const fc_rows* points = &source.state.rows
    if queries.d != points.d or fc_is_sparse(&queries) != fc_is_sparse(points):
        raise ValueError("the core was given queries that are not like its rows")
    return queries


def pdist(Job job not None, Source source not None, cnp.ndarray out not None):
    require_rows(source)
    cdef void* to = reals(out, fc_pairs(source.state.n), True)
    cdef bint narrow = is_float32(out)
    with nogil:
        fc_pdist(&job.state, &source.state, to, narrow)
    job.finish()


def cdist(
    Job job not None, rows, Source source not None, cnp.ndarray out not None, *,
    bint normalize=False
):
    require_rows(source)
    cdef fc_rows queries = queries_for(source, rows)
    if normalize and (fc_is_sparse(&queries) or source.row_list is not None):
        raise ValueError("the core can normalize only whole dense matrices as it goes")
    cdef void* to = reals(out, queries.n * source.state.n, True)
    cdef bint narrow = is_float32(out)
    with nogil:
        if normalize:
            fc_cdist_normalizing(&job.state, &queries, &source.state, to, narrow)
        else:
            fc_cdist(&job.state, &queries, &source.state, to, narrow)
    job.finish()


def widen(Job job not None, matrix, cnp.ndarray out not None):
    """Copy rows of any kind into a float64 or float32 matrix."""
    cdef fc_rows rows = rows_of(matrix)
    cdef void* to = reals(out, rows.n * rows.d, True)
    cdef bint narrow = is_float32(out)
    with nogil:
        fc_widen_rows(&job.state, &rows, to, narrow)
    job.finish()


def gather_triangle(Job job not None, Source source not None, points, cnp.ndarray out not None):
    """Write the condensed vector of the listed points, which may repeat."""
    cdef cnp.ndarray checked = checked_list(points, source.state.n)
    cdef fc_index count = extent(checked, 0)
    cdef const fc_index* listed = indices(checked, count)
    cdef void* to = reals(out, fc_pairs(count), True)
    cdef bint narrow = is_float32(out)
    with nogil:
        fc_gather_triangle(&job.state, &source.state, listed, count, to, narrow)
    job.finish()


def subset(Job job not None, Source source not None, points):
    """Return the source of the listed points, which may repeat. Rows are not copied."""
    cdef cnp.ndarray checked = checked_list(points, source.state.n)
    cdef fc_index count = extent(checked, 0)
    if source.is_stored:
        triangle = job.empty((fc_pairs(count),), source.array.dtype)
        gather_triangle(job, source, checked, triangle)
        return stored(triangle, count)
    cdef Source part = Source.__new__(Source)
    part.array = source.array
    part.weights = source.weights
    part.row_list = checked if source.row_list is None else source.row_list[checked]
    part.state = source.state
    part.state.rows.list = NULL  # since the new list goes straight to the array
    part.state = fc_source_subset(&part.state, indices(part.row_list, count), count)
    return part


def stored_if_cheaper(
    Job job not None, Source source not None, *, double reads, bint by_rows=False,
    double budget=0
):
    """Return a stored triangle if that pays and fits, or else the source. See storage.h."""
    cdef bint pays = fc_worth_storing(&job.state, &source.state, fc_access(reads, by_rows, budget))
    job.finish()
    if not pays:
        return source
    try:
        triangle = job.empty((fc_pairs(source.state.n),))
    except MemoryError:
        return source
    pdist(job, source, triangle)
    return stored(triangle, source.state.n)


def validate(Job job not None, Source source not None, bint squared=False):
    with nogil:
        fc_validate(&job.state, &source.state, squared, NULL)
    job.finish()


def reshape_triangle(Job job not None, cnp.ndarray array not None, fc_index n):
    """Return a condensed vector as a square matrix, or the reverse."""
    cdef bint expand = cnp.PyArray_NDIM(array) == 1
    out = job.empty((n, n), array.descr) if expand else job.empty((fc_pairs(n),), array.descr)
    cdef int kind = cnp.PyArray_TYPE(array)
    cdef size_t item = cnp.PyArray_ITEMSIZE(array)
    if not cnp.PyTypeNum_ISNUMBER(kind):
        raise TypeError("distances must be numbers")
    cdef void* origin = pointer(array, kind, fc_pairs(n) if expand else n * n, False)
    cdef void* to = pointer(out, kind, n * n if expand else fc_pairs(n), True)
    with nogil:
        if expand:
            fc_expand(&job.state, origin, n, item, to)
        else:
            fc_condense(&job.state, origin, n, item, to)
    job.finish()
    return out


def find_asymmetry(Job job not None, Source square not None, double tolerance):
    cdef fc_index[2] pair
    cdef bint found
    if not square.state.is_square:
        raise ValueError("the core needs a square matrix here")
    with nogil:
        found = fc_find_asymmetry(&job.state, &square.state, tolerance, pair)
    job.finish()
    return (pair[0], pair[1]) if found else None
