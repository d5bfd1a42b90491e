// The one type for rows of observations: dense or sparse, of any dtype, and perhaps only those
// on a list. It is a view, and owns nothing. kernels/widen.h reads runs of any kind of rows.
#pragma once

#include "base/types.h"

typedef enum { FC_FLOAT64, FC_FLOAT32, FC_FLOAT16, FC_BFLOAT16, FC_UINT8, FC_INT8 } fc_dtype;

typedef struct fc_rows {
    const void *values; // row after row
    fc_dtype dtype;
    fc_index n, d;

    // Unless NULL, row i is row list[i] of the parent, or of the values if there is no parent.
    const fc_index *list;
    const struct fc_rows *parent;

    // Compressed sparse rows (CSR), or NULL if they are dense. Row i of the values has the
    // entries from starts[i] up to starts[i + 1], which are float64 and not zero, in ascending
    // columns. All three arrays are checked, private copies, so no other thread changes them.
    const fc_index *starts;
    const int32_t *columns;
} fc_rows;

typedef struct {
    const double *values;
    const int32_t *columns;
    fc_index count;
} fc_sparse_row;

FC_INLINE fc_rows fc_dense_rows(const double *values, fc_index n, fc_index d) {
    return (fc_rows){.values = values, .dtype = FC_FLOAT64, .n = n, .d = d};
}

// The rows on a list, which may repeat. Both `rows` and the list must outlive the result.
FC_INLINE fc_rows fc_rows_subset(const fc_rows *rows, const fc_index *list, fc_index count) {
    fc_rows subset = *rows;
    subset.n = count;
    subset.list = list;
    subset.parent = rows->list ? rows : NULL;
    return subset;
}

FC_INLINE bool fc_is_sparse(const fc_rows *rows) { return rows->starts != NULL; }

FC_INLINE fc_index fc_dtype_size(fc_dtype dtype) {
    return dtype == FC_FLOAT64 ? 8 : dtype == FC_FLOAT32 ? 4 : dtype <= FC_BFLOAT16 ? 2 : 1;
}

// Which row of the values row i is.
FC_INLINE fc_index fc_row_number(const fc_rows *rows, fc_index i) {
    for (; rows && rows->list; rows = rows->parent)
        i = rows->list[i];
    return i;
}

// Row i of dense float64 rows.
FC_INLINE const double *fc_row(const fc_rows *rows, fc_index i) {
    return (const double *)rows->values + fc_row_number(rows, i) * rows->d;
}

// Row i of dense rows of any dtype.
FC_INLINE const void *fc_row_bytes(const fc_rows *rows, fc_index i) {
    const fc_index size = rows->d * fc_dtype_size(rows->dtype);
    return (const char *)rows->values + fc_row_number(rows, i) * size;
}

// Value k of a row of float64 or float32.
FC_INLINE double fc_real_at(const void *row, fc_dtype dtype, fc_index k) {
    return dtype == FC_FLOAT32 ? ((const float *)row)[k] : ((const double *)row)[k];
}

// Row i of sparse rows.
FC_INLINE fc_sparse_row fc_nonzeros(const fc_rows *rows, fc_index i) {
    const fc_index *start = rows->starts + fc_row_number(rows, i);
    return (fc_sparse_row){(const double *)rows->values + start[0], rows->columns + start[0],
                           start[1] - start[0]};
}
