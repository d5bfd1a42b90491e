cdef extern from "medoids/pam.h" nogil:
    ctypedef struct fc_pam_options:
        fc_index k
        const fc_index* candidates
        fc_index n_candidates
        c_bool eager
        fc_index ledger_size
    double fc_pam(
        fc_job*, const fc_source*, fc_pam_options, fc_index* medoids, fc_index* labels)


cdef bint are_distinct_rows(rows, fc_index n) except -1:
    return len(rows) and 0 <= rows.min() <= rows.max() < n and np.bincount(rows).max() == 1


def pam(
    Job job not None, Source source not None, cnp.ndarray candidates not None, fc_index k,
    start, fc_index ledger_size
):
    """Return medoids, labels and loss: FasterPAM's from the rows in `start`, or else PAM's."""
    cdef fc_index n = source.state.n, count = extent(candidates, 0)
    cdef fc_pam_options options = fc_pam_options(
        k, indices(candidates, count), count, start is not None, ledger_size
    )
    medoids = np.array(candidates[:k] if start is None else start, dtype=np.int64)
    if not (are_distinct_rows(candidates, n) and are_distinct_rows(medoids, n)) or k > count:
        raise ValueError("the core needs k medoids and as many candidates, all distinct rows")
    labels = new_vector(n, cnp.NPY_INT64)
    cdef fc_index* chosen = out_indices(medoids, k)
    cdef fc_index* nearest = out_indices(labels, n)
    cdef double loss
    with nogil:
        loss = fc_pam(&job.state, &source.state, options, chosen, nearest)
    job.finish()
    return medoids, labels, loss
