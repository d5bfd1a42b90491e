cdef extern from "kmeans/summary.h" nogil:
    ctypedef struct fc_dataset:
        fc_rows rows
        const double* weights
        c_bool is_spherical
        double largest
    ctypedef struct fc_targets:
        const double* values
        fc_index count
    ctypedef struct fc_move:
        fc_index row
        int origin "from"
        int to
    ctypedef struct fc_grid:
        double top
        int bits, levels
    ctypedef struct fc_magnitudes:
        double smallest, largest
    ctypedef struct fc_cluster_totals:
        fc_grid grid
        const double* totals
        fc_targets old
        fc_index d
        c_bool is_spherical
    ctypedef struct fc_totals_kernels:
        void (*transfer)(
            const fc_rows*, const double* weights, fc_grid, const fc_move*, fc_index, double*)
    const fc_totals_kernels* fc_totals()
    fc_index fc_total_width(fc_index d)
    void fc_get_row(const fc_dataset*, fc_index i, double* out)
    fc_magnitudes fc_column_moments(fc_job*, const fc_dataset*, double* means, double* squares)
    double fc_cluster_means(fc_job*, fc_cluster_totals, double* means, c_bool* has_weight)
    double fc_inertia(
        fc_job*, const fc_dataset*, fc_targets centres, const fc_index* labels, double* distances)

cdef extern from "kmeans/lloyd.h" nogil:
    ctypedef int fc_kernel_choice
    fc_kernel_choice fc_forced_kernel
    ctypedef struct fc_lloyd:
        char* copies
        c_bool is_current
    const int FC_MOST_GROUPS
    size_t fc_lloyd_plan(fc_lloyd*, const fc_rows*, fc_index k, fc_index groups, char* memory)
    fc_index fc_affordable_groups(fc_job*, const fc_rows*, fc_index k)
    fc_index fc_lloyd_copies_size(const fc_lloyd*)
    void fc_lloyd_step(
        fc_job*, fc_lloyd*, const fc_dataset*, const double* centres, fc_grid, double* totals)
    void fc_lloyd_labels(const fc_lloyd*, fc_index* out)
    c_bool fits_in_memory "fc_fits"(fc_job*, double bytes)

cdef extern from "kmeans/labels.h" nogil:
    ctypedef struct fc_assigner:
        fc_index d
    size_t fc_plan_serving(fc_assigner*, fc_index k, fc_index d, char* memory)
    c_bool fc_set_centres(
        fc_job*, fc_assigner*, const fc_dataset*, const double* centres, const double* previous)
    void fc_serve_rows(fc_job*, const fc_dataset*, const fc_assigner*, fc_index* labels)
    void fc_label_rows(
        fc_job*, const fc_dataset*, fc_targets centres, fc_index* labels, double* distances)

cdef extern from "kmeans/few_rows.h" nogil:
    void fc_label_few_rows(fc_job*, const fc_dataset*, const fc_rows* centres, fc_index* labels)

cdef extern from "kmeans/seeding.h" nogil:
    const int FC_MAX_TRIALS
    void fc_seed_centres(
        fc_job*, const fc_dataset*, fc_index k, fc_index trials, const double* draws,
        fc_index* chosen)

cdef extern from "kmeans/optimal.h" nogil:
    void fc_optimal_cuts(
        fc_job*, const double* values, const double* weights, fc_index n, fc_index k,
        fc_index* cuts)

KMEANS_KERNELS = ("by cost", "exhaustive", "floats", "bytes", "lanes")


def force_kmeans_kernel(str name):
    """Choose how nearest centres are found, whatever the shape. For tests."""
    global fc_forced_kernel
    fc_forced_kernel = KMEANS_KERNELS.index(name)


cdef fc_grid grid_of(grid) except *:
    if not (0 < grid[1] < 53 and 0 < grid[2] < 1000):
        raise ValueError("the core was given a grid with too few or too many levels")
    return fc_grid(grid[0], grid[1], grid[2])


cdef int require_clusters(fc_index k) except -1:
    if not 0 < k < 1 << 30:
        raise ValueError(f"k-means needs between 1 and 2**30 - 1 centres, not {k}")
    return 0


cdef fc_targets centres_of(cnp.ndarray centres, fc_index d) except *:
    cdef fc_index k = extent(centres, 0)
    require_clusters(k)
    return fc_targets(doubles(centres, k * d), k)


cdef class Dataset:
    """Rows of any kind, with their weights, as k-means reads them.

    `largest` is the greatest magnitude as read, or NaN if the rows have not been checked.
    """

    cdef fc_dataset state
    cdef readonly object rows, weights

    def __cinit__(self, rows, weights=None, bint spherical=False, double largest=np.nan):
        cdef fc_rows view = rows_of(rows)
        if view.n < 1 or view.d < 1:
            raise ValueError("the core needs at least one row and one column here")
        self.state = fc_dataset(view, doubles(weights, view.n), spherical, largest)
        self.rows = rows
        self.weights = weights

    def take(self, Job job not None, numbers):
        """Return some rows as they are read: dense, in float64, and perhaps of length 1."""
        cdef cnp.ndarray listed = checked_list(numbers, self.state.rows.n)
        cdef fc_index count = len(listed), d = self.state.rows.d, at
        cdef const fc_index* rows = indices(listed, count)
        taken = job.empty((count, d))
        cdef double* to = out_doubles(taken, count * d)
        for at in range(count):
            fc_get_row(&self.state, rows[at], to + at * d)
            PyErr_CheckSignals()
        return taken


def column_moments(Job job not None, Dataset data not None):
    """Return the least and greatest non-zero magnitudes, the means, and the sum of squares."""
    cdef fc_magnitudes seen
    means = job.empty((data.state.rows.d,))
    cdef double* to_means = out_doubles(means, data.state.rows.d)
    cdef double squares = 0
    with nogil:
        seen = fc_column_moments(&job.state, &data.state, to_means, &squares)
    job.finish()
    return seen.smallest, seen.largest, means, squares


def seed_centres(
    Job job not None, Dataset data not None, fc_index k, fc_index trials,
    cnp.ndarray draws not None
):
    require_clusters(k)
    if not 0 < trials <= FC_MAX_TRIALS:
        raise ValueError(f"the core makes at most {FC_MAX_TRIALS} trials a round")
    cdef const double* shares = doubles(draws, 1 + (k - 1) * trials)
    chosen = new_vector(k, cnp.NPY_INT64)
    cdef fc_index* to = out_indices(chosen, k)
    with nogil:
        fc_seed_centres(&job.state, &data.state, k, trials, shares, to)
    job.finish()
    return chosen


def optimal_cuts(
    Job job not None, cnp.ndarray values not None, cnp.ndarray weights not None, fc_index k
):
    """Return the k + 1 ends of the best intervals of rising values with positive weights."""
    cdef fc_index n = extent(values, 0)
    if not 0 < k <= n:
        raise ValueError(f"the core cannot cut {n} values into {k} intervals")
    cdef const double* x = doubles(values, n)
    cdef const double* w = doubles(weights, n)
    cuts = new_vector(k + 1, cnp.NPY_INT64)
    cdef fc_index* to = out_indices(cuts, k + 1)
    with nogil:
        fc_optimal_cuts(&job.state, x, w, n, k, to)
    job.finish()
    return cuts


def label_rows(
    Job job not None, Dataset data not None, cnp.ndarray centres not None, distances=None
):
    """Return each row's nearest centre, and fill in its squared distance.

    For unchecked rows, this returns None if they or the centres are extreme or not finite.
    """
    cdef fc_index n = data.state.rows.n
    cdef fc_targets targets = centres_of(centres, data.state.rows.d)
    cdef double* to_distances = out_doubles(distances, n)
    labels = job.empty((n,), np.int64)
    cdef fc_index* to = out_indices(labels, n)
    with nogil:
        fc_label_rows(&job.state, &data.state, targets, to, to_distances)
    return labels if job.finish() else None


def label_few_rows(Job job not None, Dataset data not None, cnp.ndarray centres not None):
    """As `label_rows`, but the centres may be float32, and a close call gives None."""
    cdef fc_rows targets = rows_of(centres)
    require_clusters(targets.n)
    targets.values = reals(centres, targets.n * data.state.rows.d, False)
    if targets.d != data.state.rows.d:
        raise ValueError("the core needs rows as wide as the centres")
    labels = new_vector(data.state.rows.n, cnp.NPY_INT64)
    cdef fc_index* to = out_indices(labels, data.state.rows.n)
    with nogil:
        fc_label_few_rows(&job.state, &data.state, &targets, to)
    return labels if job.finish() else None


cdef class PackedCentres:
    """Centres of a safe magnitude that no longer change, packed once for the filters.

    The filters' origin is found among `typical`, which must be float32.
    """

    cdef fc_assigner state
    cdef cnp.ndarray centres, memory
    cdef fc_isa isa

    def __cinit__(self, Job job not None, cnp.ndarray centres not None, Dataset typical not None):
        cdef fc_index d = typical.state.rows.d
        cdef fc_targets targets = centres_of(centres, d)
        self.centres = centres
        self.isa = fc_active_isa
        self.memory = job.empty((fc_plan_serving(&self.state, targets.count, d, NULL),), np.uint8)
        fc_plan_serving(&self.state, targets.count, d, cnp.PyArray_BYTES(self.memory))
        with nogil:
            fc_set_centres(&job.state, &self.state, &typical.state, targets.values, NULL)
        job.finish()

    def label_rows(self, Job job not None, Dataset data not None):
        """As the function; but None also for rows that these centres were not packed for."""
        cdef const fc_rows* rows = &data.state.rows
        if rows.d != self.state.d or fc_is_sparse(rows) or self.isa != fc_active_isa:
            return None
        labels = job.empty((rows.n,), np.int64)
        cdef fc_index* to = out_indices(labels, rows.n)
        with nogil:
            fc_serve_rows(&job.state, &data.state, &self.state, to)
        return labels if job.finish() else None


def centre_distances(
    Job job not None, Dataset data not None, cnp.ndarray centres not None, labels not None
):
    """Return each row's squared distance to its label's centre."""
    cdef fc_index n = data.state.rows.n
    cdef fc_targets targets = centres_of(centres, data.state.rows.d)
    labels = checked_list(labels, targets.count)
    cdef const fc_index* of = indices(labels, n)
    distances = job.empty((n,))
    cdef double* to = out_doubles(distances, n)
    with nogil:
        fc_inertia(&job.state, &data.state, targets, of, to)
    job.finish()
    return distances


def bounds_size(fc_index n, fc_index d, fc_index k):
    """Return the bytes that a Lloyd would keep for dense rows, apart from totals and copies."""
    cdef fc_lloyd plan
    cdef fc_rows rows = fc_dense_rows(NULL, max(n, 1), max(d, 1))
    require_clusters(k)
    return fc_lloyd_plan(&plan, &rows, k, FC_MOST_GROUPS, NULL)


cdef cnp.ndarray aligned_empty(Job job, fc_index count):
    """Return doubles that begin a cache line, so that no vector of them straddles two."""
    cdef cnp.ndarray memory = job.empty((count + 7,))
    cdef fc_index first = (-<size_t>cnp.PyArray_DATA(memory) & 63) // 8
    return memory[first:first + count]


cdef class Lloyd:
    """Assigns the same rows to one set of k centres after another; for one thread at a time.

    `totals` holds each cluster's exact sums after a step. With `keep_copies`, the byte filter
    keeps its copies of the rows, if they leave as much memory again.
    """

    cdef fc_lloyd state
    cdef fc_grid grid
    cdef fc_index n, d, k
    cdef bint is_sparse
    cdef cnp.ndarray memory, copies
    cdef readonly cnp.ndarray totals

    def __cinit__(
        self, Job job not None, Dataset data not None, fc_index k, grid, *, bint keep_copies
    ):
        cdef const fc_rows* rows = &data.state.rows
        require_clusters(k)
        self.n, self.d, self.k = rows.n, rows.d, k
        self.is_sparse = fc_is_sparse(rows)
        self.grid = grid_of(grid)
        cdef fc_index groups = fc_affordable_groups(&job.state, rows, k)
        job.finish()
        self.memory = job.empty((fc_lloyd_plan(&self.state, rows, k, groups, NULL),), np.uint8)
        fc_lloyd_plan(&self.state, rows, k, groups, cnp.PyArray_BYTES(self.memory))
        self.totals = aligned_empty(job, k * self.grid.levels * fc_total_width(rows.d))
        self.totals = self.totals.reshape(k, self.grid.levels, -1)
        cdef fc_index size = fc_lloyd_copies_size(&self.state) if keep_copies else 0
        cdef double others = self.memory.nbytes + self.totals.nbytes  # not yet touched
        if size > 0 and fits_in_memory(&job.state, 2.0 * size + others):
            self.copies = job.empty((size,), np.uint8)
            self.state.copies = cnp.PyArray_BYTES(self.copies)
        job.finish()

    cdef int require_own(self, Dataset data) except -1:
        cdef const fc_rows* rows = &data.state.rows
        if rows.n != self.n or rows.d != self.d or fc_is_sparse(rows) != self.is_sparse:
            raise ValueError("the core was given rows of another shape than before")
        return 0

    def step(self, Job job not None, Dataset data not None, cnp.ndarray centres not None):
        self.require_own(data)
        cdef const double* values = doubles(centres, self.k * self.d)
        cdef fc_index size = self.k * self.grid.levels * fc_total_width(self.d)
        cdef double* to = out_doubles(self.totals, size)
        with nogil:
            fc_lloyd_step(&job.state, &self.state, &data.state, values, self.grid, to)
        job.finish()

    def measure(
        self, Job job not None, Dataset data not None, cnp.ndarray centres not None,
        distances=None
    ):
        """Return the last step's labels and their inertia, and fill in the squared distances."""
        self.require_own(data)
        if not self.state.is_current:
            raise ValueError("there are no labels until a step has finished")
        labels = job.empty((self.n,), np.int64)
        cdef fc_targets targets = fc_targets(doubles(centres, self.k * self.d), self.k)
        cdef fc_index* of = out_indices(labels, self.n)
        cdef double* to = out_doubles(distances, self.n)
        cdef double inertia
        with nogil:
            fc_lloyd_labels(&self.state, of)
            inertia = fc_inertia(&job.state, &data.state, targets, of, to)
        job.finish()
        return labels, inertia


def cluster_means(
    Job job not None, grid, cnp.ndarray totals not None, cnp.ndarray old not None,
    bint spherical=False
):
    """Return the means, their squared shift from `old`, and the clusters with no weight.

    Those keep their old centres.
    """
    cdef fc_index k = extent(old, 0), d = extent(old, 1), at
    if d < 1:
        raise ValueError("the core needs at least one column here")
    cdef fc_cluster_totals clusters
    clusters.grid = grid_of(grid)
    clusters.totals = doubles(totals, k * clusters.grid.levels * fc_total_width(d))
    clusters.old = centres_of(old, d)
    clusters.d = d
    clusters.is_spherical = spherical
    cdef cnp.ndarray means = job.empty((k, d)), flags = new_vector(k, cnp.NPY_BOOL)
    cdef double* to = out_doubles(means, k * d)
    cdef c_bool* has_weight = <c_bool*>cnp.PyArray_DATA(flags)
    cdef double shift
    with nogil:
        shift = fc_cluster_means(&job.state, clusters, to, has_weight)
    job.finish()
    return means, shift, [at for at in range(k) if not has_weight[at]]


def transfer_rows(
    grid, cnp.ndarray rows not None, weights, origins, targets, cnp.ndarray totals not None
):
    """Move each row's share of the totals from one cluster to another."""
    cdef fc_index n = extent(rows, 0), d = extent(rows, 1), k = extent(totals, 0), row
    cdef fc_rows x = fc_dense_rows(doubles(rows, n * d), n, d)
    cdef const double* w = doubles(weights, n)
    cdef fc_grid levels = grid_of(grid)
    cdef double* to = out_doubles(totals, k * levels.levels * fc_total_width(d))
    cdef fc_move move
    for row in range(n):
        move = fc_move(row, origins[row], targets[row])
        if not (0 <= move.origin < k and 0 <= move.to < k):
            raise ValueError("the core was given a cluster that does not exist")
        fc_totals().transfer(&x, w, levels, &move, 1, to)
        PyErr_CheckSignals()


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
