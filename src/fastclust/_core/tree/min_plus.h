// Matrix products in which min stands for + and + for *, on blocks of a symmetric matrix.
#pragma once

#include "distance/source.h"

// The entries (i, j), i < j, of a symmetric matrix: all of them as a condensed vector or, if
// `width` is set, a rectangle of that many columns with its first entry at (top, left).
typedef struct {
    double *values;
    fc_index n;
    fc_index width, top, left;
} fc_grid;

FC_INLINE double *fc_cell(const fc_grid *grid, fc_index i, fc_index j) {
    fc_index row = fc_min(i, j), column = fc_max(i, j);
    return grid->values + (grid->width ? (row - grid->top) * grid->width + column - grid->left
                                       : fc_condensed_row(grid->n, row) + column);
}

// c(i, j) = the least a(i, k) + b(k, j), for i in `rows`, j in `columns` and k in `inner`. The
// three ranges are disjoint, and the rows precede the columns.
typedef struct {
    const fc_grid *a, *b, *c;
    fc_range rows, columns, inner;
} fc_product;

// The scratch memory that each worker needs, in doubles.
fc_index fc_product_space(fc_index n);

void fc_multiply(fc_job *job, fc_product product, int workers, double *space);
