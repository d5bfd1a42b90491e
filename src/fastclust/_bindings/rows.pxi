cdef extern from "base/rows.h" nogil:
    ctypedef enum fc_dtype:
        FC_FLOAT64, FC_FLOAT32, FC_FLOAT16, FC_BFLOAT16, FC_UINT8, FC_INT8
    ctypedef struct fc_rows:
        const void* values
        fc_dtype dtype
        fc_index n, d
        const fc_index* list
        const fc_index* starts
        const cnp.int32_t* columns
    c_bool fc_is_sparse(const fc_rows*)
    fc_rows fc_dense_rows(const double* values, fc_index n, fc_index d)
    fc_rows fc_rows_subset(const fc_rows*, const fc_index* list, fc_index count)


cdef class SparseRows:
    """Compressed sparse rows, whose structure is private and has been checked.

    Columns must ascend within each row. The float64 values are kept as they are given.
    """

    cdef readonly cnp.ndarray starts, columns, values
    cdef readonly tuple shape

    def __cinit__(self, starts, columns, values, fc_index d):
        self.starts = frozen_copy(starts, np.int64)
        self.columns = frozen_copy(columns, np.int32)
        self.values = values
        self.shape = (len(self.starts) - 1, d)
        if not (len(self.starts) > 0 and 0 <= d < 1 << 31 and self.is_well_formed()):
            raise ValueError("the core was given malformed sparse rows")

    cdef bint is_well_formed(self) except -1:
        cdef fc_rows rows = self.view()
        cdef fc_index i, e, least, count = len(self.columns)
        for i in range(rows.n):
            if not 0 <= rows.starts[i] <= rows.starts[i + 1] <= count:
                return False
            least = 0
            for e in range(rows.starts[i], rows.starts[i + 1]):
                if not least <= rows.columns[e] < rows.d:
                    return False
                least = rows.columns[e] + 1
        return rows.starts[0] == 0 and rows.starts[rows.n] == count

    cdef fc_rows view(self) except *:
        cdef fc_index n = self.shape[0], count = len(self.columns)
        if self.values is None:
            raise TypeError("sparse rows need values")
        cdef fc_rows rows = fc_dense_rows(doubles(self.values, count), n, self.shape[1])
        rows.starts = indices(self.starts, n + 1)
        rows.columns = <cnp.int32_t*>pointer(self.columns, cnp.NPY_INT32, count, False)
        return rows

    def __reduce__(self):
        return SparseRows, (self.starts, self.columns, self.values, self.shape[1])

    def __len__(self):
        return self.shape[0]

    def __getitem__(self, which):
        """Return the rows of a slice, a list or a mask."""
        begins = self.starts[:len(self)][which]
        lengths = self.starts[1:][which] - begins
        starts = np.concatenate(([0], np.cumsum(lengths)))
        entries = np.repeat(begins - starts[:len(begins)], lengths)
        entries += np.arange(len(entries))
        return SparseRows(starts, self.columns[entries], self.values[entries], self.shape[1])

    @property
    def size(self):
        """The number of entries."""
        return len(self.columns)

    @property
    def nbytes(self):
        return self.starts.nbytes + self.columns.nbytes + self.values.nbytes

    def with_values(self, values):
        return SparseRows(self.starts, self.columns, values, self.shape[1])


cdef cnp.ndarray frozen_copy(object vector, object dtype):
    copy = np.array(vector, dtype=dtype, order="C")
    copy.flags.writeable = False
    return copy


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
    """Return a view of a C-contiguous matrix or SparseRows, which the caller must keep alive."""
    if isinstance(matrix, SparseRows):
        return (<SparseRows>matrix).view()
    if matrix is None:
        raise TypeError("the core needs rows here")
    cdef cnp.ndarray array = <cnp.ndarray?>matrix
    cdef fc_rows rows = fc_dense_rows(NULL, extent(array, 0), extent(array, 1))
    rows.dtype = <fc_dtype>dtype_of(array)
    rows.values = pointer(array, cnp.PyArray_TYPE(array), rows.n * rows.d, False)
    return rows


cdef fc_rows float64_rows_of(object matrix) except *:
    cdef fc_rows rows = rows_of(matrix)
    if rows.dtype != FC_FLOAT64:
        raise ValueError("the core was given an array of the wrong type, layout or size")
    return rows


cdef cnp.ndarray checked_list(object points, fc_index n):
    """Return a private copy of a list of rows, each of which is one of n."""
    cdef cnp.ndarray copy = np.array(points, dtype=np.int64, order="C")
    if cnp.PyArray_NDIM(copy) != 1 or (len(copy) and not 0 <= copy.min() <= copy.max() < n):
        raise ValueError(f"the core needs a list of rows from 0 to {n - 1}")
    return copy
