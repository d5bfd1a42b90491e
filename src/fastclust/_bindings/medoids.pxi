cdef extern from "distance/tile.h":
    const fc_index FC_TILE

cdef extern from "medoids/pam.h" nogil:
    ctypedef struct fc_pam_options:
        fc_index k
        const fc_index* candidates
        fc_index n_candidates
        c_bool eager
        fc_index ledger_size
    double fc_pam(
        fc_job*, const fc_source*, fc_pam_options, fc_index* medoids, fc_index* labels)


cdef bint are_distinct_rows(const fc_index* rows, fc_index count, fc_index n) except -1:
    cdef bytearray seen = bytearray(n)
    cdef fc_index at
    for at in range(count):
        if not 0 <= rows[at] < n or seen[rows[at]]:
            return False
        seen[rows[at]] = True
    return count > 0


cdef const double* shuffle(
    fc_index* items, fc_index count, fc_index wanted, const double* draws
) noexcept:
    """Bring a random choice of the items to the front, and return the draws that are left."""
    cdef fc_index at, other
    for at in range(wanted):
        other = at + <fc_index>(draws[at] * (count - at)) if 0 <= draws[at] < 1 else at
        items[at], items[other] = items[other], items[at]
    return draws + wanted


def draw_medoids(random, cnp.ndarray rows not None, fc_index k):
    """Return FasterPAM's first medoids, and the order in which it tries the rows.

    In their own order, sorted rows would each improve slightly on the last. They are shuffled
    in runs, and within each, because a run's stored distances lie together.
    """
    cdef fc_index count = extent(rows, 0), whole = count // FC_TILE, run, size, first
    if not 0 <= k <= count:
        raise ValueError("the core needs as many candidates as medoids")
    uniforms = random.random_sample(k + whole + count)
    pool, order = cnp.PyArray_Copy(rows), cnp.PyArray_Copy(rows)
    runs = cnp.PyArray_Arange(0, whole + 1, 1, cnp.NPY_INT64)  # the short one stays last
    cdef const double* draws = doubles(uniforms, k + whole + count)
    cdef const fc_index* given = indices(rows, count)
    cdef fc_index* to = out_indices(order, count)
    cdef fc_index* places = out_indices(runs, whole + 1)
    draws = shuffle(out_indices(pool, count), count, k, draws)
    draws = shuffle(places, whole, whole, draws)
    for run in range(whole + 1):
        first, size = places[run] * FC_TILE, min(FC_TILE, count - run * FC_TILE)
        memcpy(to + run * FC_TILE, given + first, size * sizeof(fc_index))
        draws = shuffle(to + run * FC_TILE, size, size, draws)
    return pool[:k], order


def pam(
    Job job not None, Source source not None, cnp.ndarray candidates not None, fc_index k,
    start, fc_index ledger_size
):
    """Return medoids, labels and loss: FasterPAM's from the rows in `start`, or else PAM's."""
    cdef fc_index n = source.state.n, count = extent(candidates, 0)
    cdef fc_pam_options options = fc_pam_options(
        k, indices(candidates, count), count, start is not None, ledger_size
    )
    cdef const fc_index* first = options.candidates if start is None else indices(start, k)
    if not (
        k <= count
        and are_distinct_rows(options.candidates, count, n)
        and are_distinct_rows(first, k, n)
    ):
        raise ValueError("the core needs k medoids and as many candidates, all distinct rows")
    medoids, labels = new_vector(k, cnp.NPY_INT64), new_vector(n, cnp.NPY_INT64)
    cdef fc_index* chosen = out_indices(medoids, k)
    cdef fc_index* nearest = out_indices(labels, n)
    cdef double loss
    memcpy(chosen, first, k * sizeof(fc_index))
    with nogil:
        loss = fc_pam(&job.state, &source.state, options, chosen, nearest)
    job.finish()
    return medoids, labels, loss
