// The innermost loops of a (min, +) matrix product.
#pragma once

#include "base/cpu.h"
#include "base/types.h"

typedef struct {
    int rows, columns; // of a tile

    // Lowers c[i * columns + j] to the least a[k * rows + i] + b[k * columns + j], k < depth.
    void (*lower)(const double *a, const double *b, fc_index depth, double *c);

    // Lowers c[j] to a + b[j].
    void (*lower_row)(double a, const double *b, fc_index count, double *c);

    // The least a[k] + b[k].
    double (*least_sum)(const double *a, const double *b, fc_index count);
} fc_min_plus_kernels;

FC_DECLARE_KERNELS(min_plus)
