// Matrix products in which min stands for + and + for *, on blocks of a symmetric matrix.
#pragma once

#include "distance/source.h"

// The entries (i, j), i < j, of a symmetric n by n matrix: all of them as a condensed vector
// or, if `width` is set, a rectangle of that many columns with its first entry at (top, left).
typedef struct {
    double *values;
    fc_index n;
    fc_index width, top, left;
} fc_symmetric;

// The entries that follow it in memory are those to its right in the upper triangle.
FC_INLINE double *fc_symmetric_at(const fc_symmetric *matrix, fc_index i, fc_index j) {
    const fc_index row = fc_min(i, j), column = fc_max(i, j);
    if (matrix->width)
        return matrix->values + ((row - matrix->top) * matrix->width + column - matrix->left);
    return matrix->values + (fc_condensed_row(matrix->n, row) + column);
}

// c(i, j) = the least a(i, k) + b(k, j), for i in `rows`, j in `columns` and k in `inner`. The
// three ranges are disjoint, and the rows precede the columns.
typedef struct {
    const fc_symmetric *a, *b, *c;
    fc_range rows, columns, inner;
} fc_min_plus_product;

// The scratch memory that each worker needs, in doubles.
fc_index fc_min_plus_scratch(fc_index n);

void fc_min_plus_multiply(fc_job *job, fc_min_plus_product product, int workers,
                          double *scratch);
