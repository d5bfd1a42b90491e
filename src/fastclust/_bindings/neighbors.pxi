cdef extern from "neighbors/index.h" nogil:
    ctypedef int fc_index_kind
    ctypedef struct fc_neighbor_index:
        pass
    ctypedef struct fc_index_options:
        fc_index_kind* kind
        const fc_rows* outside
        fc_index expected
    fc_neighbor_index* fc_neighbor_index_new(fc_job*, const fc_source*, fc_index_options)

cdef extern from "neighbors/nearest.h" nogil:
    void fc_nearest_neighbors(fc_neighbor_index*, fc_index k, fc_index* rows, double* distances)

cdef extern from "neighbors/within.h" nogil:
    void fc_count_pairs_within(fc_neighbor_index*, double radius, fc_index* starts)
    void fc_list_pairs_within(
        fc_neighbor_index*, double radius, const fc_index* starts, fc_best* pairs)

INDEX_KINDS = (None, "kd-tree", "int8 filter", "float32 filter", "brute force", "inverted index")
PAIR = np.dtype([("distance", np.float64), ("second", np.int64)])


cdef class IndexRequest:
    """What a neighbour index will be asked. `queries` are rows from outside, or None."""

    cdef fc_index_options options
    cdef fc_index_kind state_kind
    cdef fc_rows outside
    cdef Source source
    cdef object queries
    cdef readonly fc_index n_queries

    def __cinit__(
        self, Source source not None, queries=None, *, fc_index expected=0, str kind=None
    ):
        if source.state.n == 0:
            raise ValueError("the core cannot search no rows")
        memset(&self.options, 0, sizeof(self.options))
        self.source = source
        self.queries = queries
        self.n_queries = source.state.n
        self.state_kind = INDEX_KINDS.index(kind)
        self.options.kind = &self.state_kind
        self.options.expected = expected
        if queries is not None:
            if source.is_stored:
                raise ValueError("the core needs rows here, not stored distances")
            self.outside = queries_for(source, queries)
            self.options.outside = &self.outside
            self.n_queries = self.outside.n

    @property
    def kind(self):
        """The kind of index asked for, and after a search the kind used."""
        return INDEX_KINDS[self.state_kind]

    cdef fc_neighbor_index* build(self, Job job, bint only_searches=False) except NULL:
        """Return the index, which lasts until the job's next finish()."""
        if not only_searches:
            require_float64(self.source)
        cdef fc_neighbor_index* index
        with nogil:
            index = fc_neighbor_index_new(&job.state, &self.source.state, self.options)
        if index == NULL:
            job.finish()
        return index


def nearest_neighbors(Job job not None, IndexRequest request not None, fc_index k):
    """Return the rows and the distances of each query's k nearest."""
    cdef fc_index m = request.n_queries
    if not 1 <= k <= request.source.state.n - (request.queries is None):
        raise ValueError("the core was asked for neighbours that are not there")
    job.require(16.0 * m * k)
    rows = job.empty((m, k), np.int64)
    distances = job.empty((m, k))
    cdef fc_index* to_rows = out_indices(rows, m * k)
    cdef double* to_distances = out_doubles(distances, m * k)
    cdef fc_neighbor_index* index = request.build(job, only_searches=True)
    with nogil:
        fc_nearest_neighbors(index, k, to_rows, to_distances)
    job.finish()
    return rows, distances


def pairs_within(Job job not None, IndexRequest request not None, double radius, make_room):
    """Return where each query's pairs start, and the pairs.

    `make_room(count)` returns an empty array of dtype PAIR.
    """
    starts = job.empty((request.n_queries + 1,), np.int64)
    cdef fc_index* to_starts = out_indices(starts, request.n_queries + 1)
    cdef fc_neighbor_index* index = request.build(job, only_searches=True)
    with nogil:
        fc_count_pairs_within(index, radius, to_starts)
    if job.state.status != FC_OK:
        job.finish()
    cdef cnp.ndarray pairs = make_room(to_starts[request.n_queries])
    if pairs.dtype != PAIR or len(pairs) != to_starts[request.n_queries]:
        raise ValueError("the core was given the wrong room for its pairs")
    cdef fc_best* to_pairs = <fc_best*>cnp.PyArray_DATA(pairs)
    with nogil:
        fc_list_pairs_within(index, radius, to_starts, to_pairs)
    job.finish()
    return starts, pairs
