// The one type for rows of observations.
#pragma once

#include "base/types.h"

typedef enum { FC_FLOAT64, FC_FLOAT32 } fc_dtype;

typedef struct {
    const void *values; // row after row
    fc_dtype dtype;
    fc_index n, d;
    const fc_index *list; // unless NULL, row i is row list[i] of the values
} fc_rows;

FC_INLINE fc_rows fc_dense_rows(const double *values, fc_index n, fc_index d) {
    return (fc_rows){.values = values, .dtype = FC_FLOAT64, .n = n, .d = d};
}

// Row i of dense float64 rows.
FC_INLINE const double *fc_row(const fc_rows *rows, fc_index i) {
    return (const double *)rows->values + (rows->list ? rows->list[i] : i) * rows->d;
}
