cdef extern from "vector/vector.h" nogil:
    ctypedef struct fc_points:
        const double* rows
        const double* weights
        fc_index n, d
    ctypedef enum fc_route:
        FC_BY_PROBE, FC_BY_TREE, FC_BY_SWEEP
    ctypedef struct fc_vector_options:
        fc_method method
        fc_route route
        c_bool strict
    void fc_linkage_vector(fc_job*, fc_points, fc_vector_options, double* Z)
    double fc_magnitude(fc_points)

cdef dict ROUTES = {"probe": FC_BY_PROBE, "tree": FC_BY_TREE, "sweep": FC_BY_SWEEP}


def magnitude(cnp.ndarray rows not None):
    """Return the largest absolute value, or infinity if any is not finite."""
    cdef fc_index n = extent(rows, 0), d = extent(rows, 1)
    cdef fc_points points = fc_points(doubles(rows, n * d), NULL, n, d)
    cdef double largest
    with nogil:
        largest = fc_magnitude(points)
    return largest


def linkage_vector(
    Job job not None, cnp.ndarray rows not None, str method, weights, bint strict, str route
):
    """Return a linkage matrix of squared heights, or None if the engine gave up."""
    cdef fc_index n = extent(rows, 0), d = extent(rows, 1)
    cdef fc_points points = fc_points(doubles(rows, n * d), doubles(weights, n), n, d)
    cdef fc_vector_options options = fc_vector_options(METHODS[method], ROUTES[route], strict)
    Z = job.empty((n - 1, 4))
    cdef double* z = out_doubles(Z, 4 * (n - 1))
    with nogil:
        fc_linkage_vector(&job.state, points, options, z)
    return Z if job.finish() else None
