cdef extern from "kmeans/summary.h" nogil:
    ctypedef struct fc_sample:
        const void* values
        fc_index n, d
        c_bool is_float32
        const double* weights
    ctypedef struct fc_move:
        fc_index row
        int origin "from"
        int to
    ctypedef struct fc_grid:
        double top
        int bits, levels
    ctypedef struct fc_magnitudes:
        double smallest, largest
    ctypedef struct fc_totals_kernels:
        void (*transfer)(const fc_sample*, fc_grid, const fc_move*, fc_index, double*)
    const fc_totals_kernels* fc_totals()
    fc_index fc_total_width(fc_index d)
    fc_magnitudes fc_sample_moments(fc_job*, const fc_sample*, double* means, double* squares)
    double fc_cluster_means(
        fc_job*, fc_grid, const double* totals, const double* old, fc_index k, fc_index d,
        double* means, c_bool* has_weight)
    double fc_inertia(
        fc_job*, const fc_sample*, const double* centres, const fc_index* labels, double* gaps)

cdef extern from "kmeans/lloyd.h" nogil:
    double fc_exhaustive_handicap
    ctypedef struct fc_finder:
        fc_index n, d
    ctypedef struct fc_lloyd:
        fc_finder finder
        c_bool is_current
    size_t fc_lloyd_plan(
        fc_lloyd*, fc_index n, fc_index d, fc_index k, double largest, char* memory)
    void fc_lloyd_step(
        fc_job*, fc_lloyd*, const fc_sample*, const double* centres, fc_grid, double* totals)
    void fc_lloyd_labels(const fc_lloyd*, fc_index* out)

cdef extern from "kmeans/labels.h" nogil:
    void fc_label_rows(
        fc_job*, const fc_sample*, double largest, const double* centres, fc_index k,
        fc_index* labels, double* gaps)

cdef extern from "kmeans/seeding.h" nogil:
    const int FC_MAX_TRIALS
    void fc_seed_centres(
        fc_job*, const fc_sample*, fc_index k, fc_index trials, const double* draws,
        fc_index* chosen)


cdef fc_sample sample_of(cnp.ndarray rows, weights) except *:
    cdef fc_index n = extent(rows, 0), d = extent(rows, 1)
    if n < 1 or d < 1:
        raise ValueError("the core needs at least one row and one column here")
    return fc_sample(reals(rows, n * d, False), n, d, is_float32(rows), doubles(weights, n))


cdef fc_grid grid_of(grid) except *:
    if not 0 < grid[2] < 1000:
        raise ValueError("the core was given a grid with too few or too many levels")
    return fc_grid(grid[0], grid[1], grid[2])


cdef int require_clusters(fc_index k) except -1:
    if not 0 < k < 1 << 30:
        raise ValueError(f"k-means needs between 1 and 2**30 - 1 centres, not {k}")
    return 0


def sample_moments(Job job not None, cnp.ndarray rows not None):
    """Return the least and greatest non-zero magnitudes, the means, and the sum of squares."""
    cdef fc_sample x = sample_of(rows, None)
    cdef fc_magnitudes seen
    means = new_vector(x.d, cnp.NPY_FLOAT64)
    cdef double* to_means = out_doubles(means, x.d)
    cdef double squares = 0
    with nogil:
        seen = fc_sample_moments(&job.state, &x, to_means, &squares)
    job.finish()
    return seen.smallest, seen.largest, means, squares


def seed_centres(
    Job job not None, cnp.ndarray rows not None, weights, fc_index k, fc_index trials,
    cnp.ndarray draws not None
):
    cdef fc_sample x = sample_of(rows, weights)
    require_clusters(k)
    if not 0 < trials <= FC_MAX_TRIALS:
        raise ValueError(f"the core makes at most {FC_MAX_TRIALS} trials a round")
    cdef const double* shares = doubles(draws, 1 + (k - 1) * trials)
    chosen = new_vector(k, cnp.NPY_INT64)
    cdef fc_index* to = out_indices(chosen, k)
    with nogil:
        fc_seed_centres(&job.state, &x, k, trials, shares, to)
    job.finish()
    return chosen


def handicap_exhaustive(double factor):
    """Multiply the estimated cost of measuring every distance. For tests."""
    global fc_exhaustive_handicap
    fc_exhaustive_handicap = factor


def label_rows(
    Job job not None, cnp.ndarray rows not None, cnp.ndarray centres not None, double largest,
    gaps=None
):
    """Return each row's nearest centre, and fill in its squared distance.

    `largest` is the rows' greatest magnitude, or NaN if they have not been checked. Then this
    returns None if the rows or the centres are extreme or not finite.
    """
    cdef fc_sample x = sample_of(rows, None)
    cdef fc_index k = extent(centres, 0)
    require_clusters(k)
    cdef const double* c = doubles(centres, k * x.d)
    cdef double* to_gaps = out_doubles(gaps, x.n)
    labels = job.empty((x.n,), np.int64)
    cdef fc_index* to = out_indices(labels, x.n)
    with nogil:
        fc_label_rows(&job.state, &x, largest, c, k, to, to_gaps)
    return labels if job.finish() else None


def bounds_size(fc_index n, fc_index d, fc_index k):
    """Return the bytes that a Lloyd would keep, apart from its totals."""
    cdef fc_lloyd plan
    require_clusters(k)
    return fc_lloyd_plan(&plan, max(n, 1), max(d, 1), k, 0, NULL)


cdef class Lloyd:
    """Assigns the same rows to one set of k centres after another; for one thread at a time.

    `totals` holds each cluster's exact sums after a step.
    """

    cdef fc_lloyd state
    cdef fc_grid grid
    cdef fc_index k
    cdef cnp.ndarray memory
    cdef readonly cnp.ndarray totals

    def __cinit__(
        self, Job job not None, cnp.ndarray rows not None, fc_index k, double largest, grid
    ):
        cdef fc_sample x = sample_of(rows, None)
        self.k = k
        self.memory = job.empty((bounds_size(x.n, x.d, k) // 8 + 1,))
        fc_lloyd_plan(&self.state, x.n, x.d, k, largest, cnp.PyArray_BYTES(self.memory))
        self.grid = grid_of(grid)
        self.totals = job.empty((k, self.grid.levels, fc_total_width(x.d)))

    cdef fc_sample own_sample(self, cnp.ndarray rows, weights) except *:
        cdef fc_sample x = sample_of(rows, weights)
        if x.n != self.state.finder.n or x.d != self.state.finder.d:
            raise ValueError("the core was given rows of another shape than before")
        return x

    def step(
        self, Job job not None, cnp.ndarray rows not None, weights, cnp.ndarray centres not None
    ):
        cdef fc_sample x = self.own_sample(rows, weights)
        cdef const double* c = doubles(centres, self.k * x.d)
        cdef fc_index size = self.k * self.grid.levels * fc_total_width(x.d)
        cdef double* to = out_doubles(self.totals, size)
        with nogil:
            fc_lloyd_step(&job.state, &self.state, &x, c, self.grid, to)
        job.finish()

    def measure(
        self, Job job not None, cnp.ndarray rows not None, weights,
        cnp.ndarray centres not None, gaps=None
    ):
        """Return the last step's labels and their inertia, and fill in each row's term."""
        cdef fc_sample x = self.own_sample(rows, weights)
        if not self.state.is_current:
            raise ValueError("there are no labels until a step has finished")
        labels = job.empty((x.n,), np.int64)
        cdef const double* c = doubles(centres, self.k * x.d)
        cdef fc_index* of = out_indices(labels, x.n)
        cdef double* to = out_doubles(gaps, x.n)
        cdef double inertia
        with nogil:
            fc_lloyd_labels(&self.state, of)
            inertia = fc_inertia(&job.state, &x, c, of, to)
        job.finish()
        return labels, inertia


def cluster_means(
    Job job not None, grid, cnp.ndarray totals not None, cnp.ndarray old not None
):
    """Return the means, their squared shift from `old`, and the clusters with no weight.

    Those keep their old centres.
    """
    cdef fc_grid levels = grid_of(grid)
    cdef fc_index k = extent(old, 0), d = extent(old, 1), at
    if d < 1:
        raise ValueError("the core needs at least one column here")
    cdef const double* before = doubles(old, k * d)
    cdef const double* sums = doubles(totals, k * levels.levels * fc_total_width(d))
    cdef cnp.ndarray means = job.empty((k, d)), flags = new_vector(k, cnp.NPY_BOOL)
    cdef double* to = out_doubles(means, k * d)
    cdef c_bool* has_weight = <c_bool*>cnp.PyArray_DATA(flags)
    cdef double shift
    with nogil:
        shift = fc_cluster_means(&job.state, levels, sums, before, k, d, to, has_weight)
    job.finish()
    return means, shift, [at for at in range(k) if not has_weight[at]]


def transfer_rows(
    grid, cnp.ndarray rows not None, weights, origins, targets,
    cnp.ndarray totals not None
):
    """Move each row's share of the totals from one cluster to another."""
    cdef fc_sample x = sample_of(rows, weights)
    cdef fc_grid levels = grid_of(grid)
    cdef fc_index k = extent(totals, 0), row
    cdef double* to = out_doubles(totals, k * levels.levels * fc_total_width(x.d))
    cdef fc_move move
    for row in range(x.n):
        move = fc_move(row, origins[row], targets[row])
        if not (0 <= move.origin < k and 0 <= move.to < k):
            raise ValueError("the core was given a cluster that does not exist")
        fc_totals().transfer(&x, levels, &move, 1, to)


cdef extern from "kernels/rounding.h" nogil:
    ctypedef enum fc_precision:
        FC_FLOAT_COPY, FC_BYTE_COPY
    ctypedef struct fc_copy_format:
        fc_precision precision
        fc_index d
        const double* origin
        double scale
    ctypedef struct fc_copy:
        pass
    ctypedef struct fc_rounding_kernels:
        int lanes
        void (*round)(const fc_copy_format*, const double* row, fc_copy*)
        void (*pack)(const fc_copy_format*, const fc_copy* const*, int count, void* panel)
        void (*lower_bounds)(
            const fc_copy_format*, const fc_copy* const*, fc_index count, const void* panels,
            fc_index n_panels, float* out)
    const fc_rounding_kernels* fc_rounding()
    fc_index fc_copy_size(fc_precision, fc_index d)
    fc_index fc_panel_size(fc_precision, fc_index d, int lanes)


def filter_bounds(cnp.ndarray rows not None, origin not None, double scale, bint in_bytes):
    """Return the filter's lower bounds on all pairs' scaled squared distances. For tests."""
    cdef fc_index n = extent(rows, 0), d = extent(rows, 1), i
    cdef const double* values = doubles(rows, n * d)
    cdef fc_precision precision = FC_BYTE_COPY if in_bytes else FC_FLOAT_COPY
    cdef fc_copy_format form = fc_copy_format(precision, d, doubles(origin, d), scale)
    cdef int lanes = fc_rounding().lanes
    cdef fc_index n_panels = (n + lanes - 1) // lanes
    cdef cnp.ndarray copies = np.empty((n, fc_copy_size(precision, d)), np.uint8)
    cdef cnp.ndarray panels = np.empty((n_panels, fc_panel_size(precision, d, lanes)), np.uint8)
    cdef cnp.ndarray addresses = np.empty(n, np.uintp)
    cdef cnp.ndarray bounds = np.empty((n, n_panels * lanes), np.float32)
    cdef fc_copy** listed = <fc_copy**>cnp.PyArray_DATA(addresses)
    for i in range(n):
        listed[i] = <fc_copy*>cnp.PyArray_GETPTR1(copies, i)
        fc_rounding().round(&form, values + i * d, listed[i])
    for i in range(n_panels):
        fc_rounding().pack(
            &form, <const fc_copy* const*>listed + i * lanes, min(lanes, n - i * lanes),
            cnp.PyArray_GETPTR1(panels, i))
    fc_rounding().lower_bounds(
        &form, <const fc_copy* const*>listed, n, cnp.PyArray_DATA(panels), n_panels,
        <float*>cnp.PyArray_DATA(bounds))
    return bounds[:, :n]
