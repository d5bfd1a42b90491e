cdef extern from "medoids/nearest.h" nogil:
    void fc_label_by_medoids(
        fc_job*, const fc_source*, const fc_index* medoids, fc_index k, fc_index* labels,
        double* distances)

cdef extern from "medoids/pam.h" nogil:
    ctypedef struct fc_pam_options:
        fc_index k
        const fc_index* candidates
        fc_index n_candidates
        const double* weights
        const fc_index* start
        fc_index max_sums
    c_bool fc_pam(fc_job*, const fc_source*, fc_pam_options, fc_index* medoids)

cdef extern from "medoids/shuffle.h" nogil:
    void fc_shuffle(fc_index* items, fc_index count, fc_index wanted, const double* uniforms)
    void fc_shuffle_candidates(
        fc_job*, const fc_index* candidates, fc_index count, const double* uniforms,
        fc_index* out)
    fc_index fc_uniforms_for_candidates(fc_index count)


cdef const fc_index* distinct_rows(cnp.ndarray rows, fc_index count, fc_index n) except NULL:
    cdef const fc_index* values = indices_between(rows, count, 0, n)
    cdef bytearray seen = bytearray(n)
    cdef fc_index at
    for at in range(count):
        if seen[values[at]]:
            raise ValueError("the core needs distinct rows here")
        seen[values[at]] = True
    return values


def random_start(Job job not None, random, cnp.ndarray candidates not None, fc_index k):
    """Return FasterPAM's first medoids, and the candidates in the order in which to try them."""
    cdef fc_index count = extent(candidates, 0)
    if not 0 <= k <= count:
        raise ValueError("the core needs as many candidates as medoids")
    cdef fc_index n_uniforms = k + fc_uniforms_for_candidates(count)
    drawn = random.random_sample(n_uniforms)
    cdef const double* uniforms = doubles(drawn, n_uniforms)
    pool = candidates.copy()
    fc_shuffle(out_indices(pool, count), count, k, uniforms)
    order = new_vector(count, cnp.NPY_INT64)
    fc_shuffle_candidates(
        &job.state, indices(candidates, count), count, uniforms + k, out_indices(order, count)
    )
    job.finish()
    return pool[:k], order


def pam(
    Job job not None, Source source not None, fc_index k, cnp.ndarray candidates not None, *,
    weights, start, fc_index max_sums, row_numbers=None
):
    """Return the medoids, or None if sums overflow: FasterPAM's from `start`, or else PAM's."""
    cdef fc_index n = source.state.n
    cdef fc_index count = extent(candidates, 0)
    if not 1 <= k <= count:
        raise ValueError("the core needs as many candidates as medoids")
    cdef fc_pam_options options = fc_pam_options(
        k=k,
        candidates=distinct_rows(candidates, count, n),
        n_candidates=count,
        weights=doubles(weights, n),
        start=NULL,
        max_sums=max_sums,
    )
    if start is not None:
        options.start = distinct_rows(start, k, n)
    medoids = new_vector(k, cnp.NPY_INT64)
    cdef fc_index* out = out_indices(medoids, k)
    cdef bint found
    with nogil:
        found = fc_pam(&job.state, &source.state, options, out)
    finish_on_part(job, row_numbers)
    return medoids if found else None


def label_by_medoids(Job job not None, Source source not None, cnp.ndarray medoids not None):
    """Return each row's nearest medoid, as an index into `medoids`, and its distance from it."""
    cdef fc_index n = source.state.n
    cdef fc_index k = extent(medoids, 0)
    cdef const fc_index* rows = distinct_rows(medoids, k, n)
    labels = job.empty((n,), np.int64)
    distances = job.empty((n,))
    cdef fc_index* to_labels = out_indices(labels, n)
    cdef double* to_distances = out_doubles(distances, n)
    with nogil:
        fc_label_by_medoids(&job.state, &source.state, rows, k, to_labels, to_distances)
    job.finish()
    return labels, distances
