cdef extern from "tree/tree.h" nogil:
    ctypedef struct fc_tree:
        fc_index n
        fc_index* children
        fc_index* sizes
        double* heights
    ctypedef enum fc_tree_error:
        FC_VALID_TREE
        FC_UNKNOWN_CHILD
        FC_REUSED_CHILD
        FC_BAD_HEIGHT
        FC_FINITE_ABOVE_INFINITE
        FC_BAD_COUNT
    ctypedef enum fc_fold:
        FC_FOLD_SUM, FC_FOLD_MIN, FC_FOLD_MAX, FC_FOLD_MIDPOINT
    fc_tree_error fc_tree_read(const double* Z, fc_tree*, fc_index* row)
    void fc_fold_up(const fc_tree*, fc_fold, double* values)
    void fc_fold_down(const fc_tree*, fc_fold, double* values)
    void fc_tree_starts(const fc_tree*, const c_bool* flipped, fc_index* starts)

cdef extern from "tree/inconsistency.h" nogil:
    void fc_inconsistency(fc_job*, const fc_tree*, fc_index depth, double* R)

cdef extern from "tree/cophenet.h" nogil:
    const int FC_MOMENTS
    ctypedef struct fc_standardizer:
        double scale, centre
    ctypedef struct fc_correlation:
        const fc_source* y
        fc_standardizer for_y, for_z
        double* moments
    void fc_cophenetic(fc_job*, const fc_tree*, const fc_correlation*, double* out)

cdef extern from "tree/diana.h" nogil:
    void fc_diana(fc_job*, const fc_source*, double* Z)

cdef extern from "tree/ordering.h" nogil:
    void fc_order_leaves(fc_job*, const fc_tree*, const fc_source*, c_bool* flipped)

cdef dict FOLDS = {
    "sum": FC_FOLD_SUM, "min": FC_FOLD_MIN, "max": FC_FOLD_MAX, "midpoint": FC_FOLD_MIDPOINT
}

cdef dict TREE_ERRORS = {
    FC_UNKNOWN_CHILD: "names a cluster that is neither a leaf nor formed in an earlier row",
    FC_REUSED_CHILD: "uses the same cluster more than once",
    FC_BAD_HEIGHT: "has a height that is NaN or minus infinity",
    FC_FINITE_ABOVE_INFINITE: "has a finite height above a merge at an infinite one",
    FC_BAD_COUNT: "has a count that is not the sum of its two clusters' sizes",
}


cdef class Tree:
    """A checked copy of a linkage matrix, in read-only arrays."""

    cdef fc_tree state
    cdef readonly cnp.ndarray children, sizes, heights

    def __cinit__(self, cnp.ndarray Z not None, str name):
        cdef fc_index n = extent(Z, 0) + 1
        cdef fc_index row
        cdef const double* z = doubles(Z, 4 * (n - 1))
        cdef fc_tree_error error
        self.children = np.empty((n - 1, 2), np.int64)
        self.sizes = new_vector(2 * n - 1, cnp.NPY_INT64)
        self.heights = new_vector(n - 1, cnp.NPY_FLOAT64)
        self.state = fc_tree(
            n=n,
            children=out_indices(self.children, 2 * n - 2),
            sizes=out_indices(self.sizes, 2 * n - 1),
            heights=out_doubles(self.heights, n - 1),
        )
        with nogil:
            error = fc_tree_read(z, &self.state, &row)
        if error != FC_VALID_TREE:
            raise ValueError(f"row {row} of {name}, {Z[row].tolist()}, {TREE_ERRORS[error]}")
        for array in (self.children, self.sizes, self.heights):
            cnp.PyArray_CLEARFLAGS(array, cnp.NPY_ARRAY_WRITEABLE)

    @property
    def n(self):
        return self.state.n

    cdef cnp.ndarray by_node(self, leaves, merges):
        cdef cnp.ndarray values = new_vector(2 * self.state.n - 1, cnp.NPY_FLOAT64)
        values[:self.state.n] = leaves
        values[self.state.n:] = merges
        return values

    def up(self, str fold, leaves, merges):
        cdef fc_fold kind = FOLDS[fold]
        values = self.by_node(leaves, merges)
        cdef double* data = out_doubles(values, 2 * self.state.n - 1)
        with nogil:
            fc_fold_up(&self.state, kind, data)
        return values

    def down(self, str fold, leaves, merges):
        cdef fc_fold kind = FOLDS[fold]
        values = self.by_node(leaves, merges)
        cdef double* data = out_doubles(values, 2 * self.state.n - 1)
        with nogil:
            fc_fold_down(&self.state, kind, data)
        return values

    def starts(self, flipped=None):
        cdef fc_index n = self.state.n
        cdef const c_bool* flips = <c_bool*>pointer(flipped, cnp.NPY_BOOL, n - 1, False)
        starts = new_vector(2 * n - 1, cnp.NPY_INT64)
        cdef fc_index* out = out_indices(starts, 2 * n - 1)
        with nogil:
            fc_tree_starts(&self.state, flips, out)
        return starts

    def require_leaves(self, Source source not None):
        if source.state.n != self.state.n:
            raise ValueError(
                f"the tree has {self.state.n} leaves, but the distances are between "
                f"{source.state.n} rows"
            )


def inconsistency(Job job not None, Tree tree not None, fc_index depth):
    R = new_matrix(tree.state.n - 1, 4)
    cdef double* r = out_doubles(R, 4 * (tree.state.n - 1))
    with nogil:
        fc_inconsistency(&job.state, &tree.state, depth, r)
    job.finish()
    return R


def cophenet(Job job not None, Tree tree not None):
    out = job.empty((fc_pairs(tree.state.n),))
    cdef double* z = out_doubles(out, fc_pairs(tree.state.n))
    with nogil:
        fc_cophenetic(&job.state, &tree.state, NULL, z)
    job.finish()
    return out


def cophenet_with_moments(
    Job job not None, Tree tree not None, Source y not None, *, tuple for_y, tuple for_z
):
    """Also return each row's sums of y, y * y and y * z, each standardized by (scale, centre)."""
    cdef fc_index n = tree.state.n
    tree.require_leaves(y)
    if not y.is_stored:
        raise ValueError("the core needs stored distances here")
    moments = np.zeros((n, FC_MOMENTS))
    cdef fc_correlation correlation = fc_correlation(
        y=&y.state,
        for_y=fc_standardizer(for_y[0], for_y[1]),
        for_z=fc_standardizer(for_z[0], for_z[1]),
        moments=out_doubles(moments, FC_MOMENTS * n),
    )
    out = job.empty((fc_pairs(n),))
    cdef double* z = out_doubles(out, fc_pairs(n))
    with nogil:
        fc_cophenetic(&job.state, &tree.state, &correlation, z)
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
