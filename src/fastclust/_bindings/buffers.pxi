# Pointers into arrays whose type, layout and size have been checked. None gives NULL.

cdef void* pointer(object array, int kind, fc_index count, bint writable) except? NULL:
    if array is None:
        return NULL
    cdef cnp.ndarray checked = <cnp.ndarray?>array
    if not (
        cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(checked), kind)
        and cnp.PyArray_SIZE(checked) == count
        and cnp.PyArray_ISCARRAY_RO(checked)
        and (not writable or cnp.PyArray_ISWRITEABLE(checked))
    ):
        raise ValueError("the core was given an array of the wrong type, layout or size")
    return cnp.PyArray_DATA(checked)


cdef inline const double* doubles(object array, fc_index count) except? NULL:
    return <double*>pointer(array, cnp.NPY_FLOAT64, count, False)


cdef inline double* out_doubles(object array, fc_index count) except? NULL:
    return <double*>pointer(array, cnp.NPY_FLOAT64, count, True)


cdef inline const fc_index* indices(object array, fc_index count) except? NULL:
    return <fc_index*>pointer(array, cnp.NPY_INT64, count, False)


cdef inline fc_index* out_indices(object array, fc_index count) except? NULL:
    return <fc_index*>pointer(array, cnp.NPY_INT64, count, True)


cdef inline bint is_float32(cnp.ndarray array) noexcept:
    return cnp.PyArray_TYPE(array) == cnp.NPY_FLOAT32


cdef inline void* reals(cnp.ndarray array, fc_index count, bint writable) except? NULL:
    cdef int kind = cnp.NPY_FLOAT32 if is_float32(array) else cnp.NPY_FLOAT64
    return pointer(array, kind, count, writable)


cdef inline fc_index extent(cnp.ndarray array, int axis) except -1:
    if axis >= cnp.PyArray_NDIM(array):
        raise ValueError("the core was given an array with too few axes")
    return cnp.PyArray_DIM(array, axis)


cdef inline cnp.ndarray new_vector(cnp.npy_intp count, int kind):
    return cnp.PyArray_EMPTY(1, &count, kind, 0)


cdef inline cnp.ndarray new_matrix(fc_index rows, fc_index columns):
    cdef cnp.npy_intp[2] shape = [rows, columns]
    return cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, 0)
