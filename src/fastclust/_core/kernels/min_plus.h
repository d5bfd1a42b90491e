// The innermost loops of a (min, +) matrix product.
#pragma once

#include "base/cpu.h"
#include "base/types.h"

typedef struct {
    int rows, columns; // of a tile

    // c[i * columns + j] = min(itself, a[k * rows + i] + b[k * columns + j]), over k < depth.
    void (*update_tile)(const double *a, const double *b, fc_index depth, double *c);

    // c[j] = min(c[j], a + b[j]).
    void (*update_row)(double a, const double *b, fc_index count, double *c);

    // The least a[k] + b[k].
    double (*least_sum)(const double *a, const double *b, fc_index count);
} fc_min_plus_kernels;

FC_DECLARE_KERNELS(min_plus)
