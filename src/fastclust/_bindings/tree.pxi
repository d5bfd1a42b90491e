cdef extern from "tree/tree.h" nogil:
    ctypedef struct fc_tree:
        fc_index n
        fc_index* children
        fc_index* sizes
        double* heights
    ctypedef enum fc_flaw:
        FC_SOUND, FC_UNKNOWN_CHILD, FC_REUSED_CHILD, FC_BAD_HEIGHT, FC_BAD_COUNT
    ctypedef enum fc_fold:
        FC_SUM, FC_LEAST, FC_GREATEST, FC_MIDPOINT
    fc_flaw fc_tree_read(const double* Z, fc_tree*, fc_index* row)
    void fc_sweep_up(const fc_tree*, fc_fold, double* values)
    void fc_sweep_down(const fc_tree*, fc_fold, double* values)
    void fc_tree_starts(const fc_tree*, const c_bool* flipped, fc_index* starts)
    void fc_inconsistency(fc_job*, const fc_tree*, fc_index depth, double* R)

cdef extern from "tree/cophenet.h" nogil:
    ctypedef struct fc_units:
        double scale, centre
    ctypedef struct fc_comparison:
        const fc_source* distances
        fc_units given, cophenetic
        double* moments
    void fc_cophenetic(fc_job*, const fc_tree*, const fc_comparison*, double* out)

cdef extern from "tree/diana.h" nogil:
    void fc_diana(fc_job*, const fc_source*, double* Z)

cdef extern from "tree/ordering.h" nogil:
    void fc_order_leaves(fc_job*, const fc_tree*, const fc_source*, c_bool* flipped)

cdef dict FOLDS = {"sum": FC_SUM, "min": FC_LEAST, "max": FC_GREATEST, "midpoint": FC_MIDPOINT}

cdef dict FLAWS = {
    FC_UNKNOWN_CHILD: "names a cluster that is neither a leaf nor formed in an earlier row",
    FC_REUSED_CHILD: "uses the same cluster more than once",
    FC_BAD_HEIGHT: "has a height that is not finite",
    FC_BAD_COUNT: "has a count that is not the sum of its two clusters' sizes",
}


cdef class Tree:
    """A checked copy of a linkage matrix, in read-only arrays."""

    cdef fc_tree state
    cdef readonly cnp.ndarray children, sizes, heights

    def __cinit__(self, cnp.ndarray Z not None, str name):
        cdef fc_index n = extent(Z, 0) + 1, row
        cdef const double* z = doubles(Z, 4 * (n - 1))
        cdef fc_flaw flaw
        self.children = np.empty((n - 1, 2), np.int64)
        self.sizes = new_vector(2 * n - 1, cnp.NPY_INT64)
        self.heights = new_vector(n - 1, cnp.NPY_FLOAT64)
        self.state = fc_tree(
            n, out_indices(self.children, 2 * n - 2), out_indices(self.sizes, 2 * n - 1),
            out_doubles(self.heights, n - 1),
        )
        with nogil:
            flaw = fc_tree_read(z, &self.state, &row)
        if flaw != FC_SOUND:
            raise ValueError(f"row {row} of {name}, {Z[row].tolist()}, {FLAWS[flaw]}")
        for array in (self.children, self.sizes, self.heights):
            cnp.PyArray_CLEARFLAGS(array, cnp.NPY_ARRAY_WRITEABLE)

    @property
    def n(self):
        return self.state.n

    cdef cnp.ndarray sweep(self, bint up, fc_fold fold, leaves, merges):
        cdef fc_index n = self.state.n
        cdef cnp.ndarray values = new_vector(2 * n - 1, cnp.NPY_FLOAT64)
        values[:n], values[n:] = leaves, merges
        cdef double* data = out_doubles(values, 2 * n - 1)
        with nogil:
            if up:
                fc_sweep_up(&self.state, fold, data)
            else:
                fc_sweep_down(&self.state, fold, data)
        return values

    def up(self, str fold, leaves, merges):
        return self.sweep(True, FOLDS[fold], leaves, merges)

    def down(self, str fold, leaves, merges):
        return self.sweep(False, FOLDS[fold], leaves, merges)

    def starts(self, flipped=None):
        cdef fc_index n = self.state.n
        cdef const c_bool* flips = <c_bool*>pointer(flipped, cnp.NPY_BOOL, n - 1, False)
        starts = new_vector(2 * n - 1, cnp.NPY_INT64)
        cdef fc_index* out = out_indices(starts, 2 * n - 1)
        with nogil:
            fc_tree_starts(&self.state, flips, out)
        return starts

    cdef int require_leaves(self, Source source) except -1:
        if source.state.n != self.state.n:
            raise ValueError(
                f"the tree has {self.state.n} leaves, but the distances are between "
                f"{source.state.n} rows"
            )
        return 0


def inconsistency(Job job not None, Tree tree not None, fc_index depth):
    R = new_matrix(tree.state.n - 1, 4)
    cdef double* r = out_doubles(R, 4 * (tree.state.n - 1))
    with nogil:
        fc_inconsistency(&job.state, &tree.state, depth, r)
    job.finish()
    return R


def cophenet(
    Job job not None, Tree tree not None, Source distances=None, given=None, cophenetic=None
):
    cdef fc_index n = tree.state.n
    cdef fc_comparison comparison
    cdef fc_comparison* compare = NULL
    moments = np.zeros((n, 3))
    if distances is not None:
        tree.require_leaves(distances)
        if not distances.is_stored:
            raise ValueError("the core needs stored distances here")
        comparison = fc_comparison(
            &distances.state, fc_units(given[0], given[1]),
            fc_units(cophenetic[0], cophenetic[1]), out_doubles(moments, 3 * n),
        )
        compare = &comparison
    out = job.empty((fc_pairs(n),))
    cdef double* to = out_doubles(out, fc_pairs(n))
    with nogil:
        fc_cophenetic(&job.state, &tree.state, compare, to)
    job.finish()
    return out, moments


def diana(Job job not None, Source source not None):
    Z = new_matrix(source.state.n - 1, 4)
    cdef double* z = out_doubles(Z, 4 * (source.state.n - 1))
    with nogil:
        fc_diana(&job.state, &source.state, z)
    job.finish()
    return Z


def order_leaves(Job job not None, Tree tree not None, Source source not None):
    tree.require_leaves(source)
    flipped = np.zeros(tree.state.n - 1, bool)
    cdef c_bool* flips = <c_bool*>pointer(flipped, cnp.NPY_BOOL, tree.state.n - 1, True)
    with nogil:
        fc_order_leaves(&job.state, &tree.state, &source.state, flips)
    job.finish()
    return flipped
