cdef extern from "base/rows.h" nogil:
    ctypedef enum fc_dtype:
        FC_FLOAT64, FC_FLOAT32, FC_FLOAT16, FC_BFLOAT16, FC_UINT8, FC_INT8
    ctypedef struct fc_rows:
        const void* values
        fc_dtype dtype
        fc_index n, d
        const fc_index* list
    fc_rows fc_dense_rows(const double* values, fc_index n, fc_index d)
    fc_rows fc_rows_subset(const fc_rows*, const fc_index* list, fc_index count)

cdef extern from "kernels/widen.h" nogil:
    ctypedef struct fc_run "fc_range":
        fc_index begin, end
    ctypedef struct fc_widen_kernels:
        void (*to_float64)(const fc_rows*, fc_run, double* out, fc_index stride) noexcept nogil
        void (*to_float32)(const fc_rows*, fc_run, float* out, fc_index stride) noexcept nogil
    const fc_widen_kernels* fc_widen()


cdef int dtype_of(cnp.ndarray array) except -1:
    cdef int kind = cnp.PyArray_TYPE(array)
    if kind == cnp.NPY_FLOAT64:
        return FC_FLOAT64
    if kind == cnp.NPY_FLOAT32:
        return FC_FLOAT32
    if kind == cnp.NPY_FLOAT16:
        return FC_FLOAT16
    if kind == cnp.NPY_UINT8:
        return FC_UINT8
    if kind == cnp.NPY_INT8:
        return FC_INT8
    if array.dtype.name == "bfloat16" and array.itemsize == 2:  # from the ml_dtypes package
        return FC_BFLOAT16
    raise ValueError(f"the core cannot read rows of {array.dtype}")


cdef fc_rows rows_of(object matrix) except *:
    """Return a view of a C-contiguous matrix, which the caller must keep alive."""
    if matrix is None:
        raise TypeError("the core needs rows here")
    cdef cnp.ndarray array = <cnp.ndarray?>matrix
    cdef fc_rows rows = fc_dense_rows(NULL, extent(array, 0), extent(array, 1))
    rows.dtype = <fc_dtype>dtype_of(array)
    rows.values = pointer(array, cnp.PyArray_TYPE(array), rows.n * rows.d, False)
    return rows


cdef cnp.ndarray checked_list(object points, fc_index n):
    """Return a private copy of a list of rows, each of which is one of n."""
    cdef cnp.ndarray copy = np.array(points, dtype=np.int64, order="C")
    if cnp.PyArray_NDIM(copy) != 1 or (len(copy) and not 0 <= copy.min() <= copy.max() < n):
        raise ValueError(f"the core needs a list of rows from 0 to {n - 1}")
    return copy


def widen(matrix, cnp.ndarray out not None):
    """Copy rows of any kind into a float64 or float32 matrix."""
    cdef fc_rows rows = rows_of(matrix)
    cdef void* to = reals(out, rows.n * rows.d, True)
    cdef bint narrow = is_float32(out)
    with nogil:
        if narrow:
            fc_widen().to_float32(&rows, fc_run(0, rows.n), <float*>to, rows.d)
        else:
            fc_widen().to_float64(&rows, fc_run(0, rows.n), <double*>to, rows.d)
