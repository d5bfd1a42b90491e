// Distances from sparse rows to dense centres, in time that follows the rows' non-zeros.
#pragma once

#include "kernels/row_list.h"

enum { FC_SPARSE_LANES = 16 };

// Up to FC_SPARSE_LANES centres, transposed, without the columns in which all are zero. Each
// other column has a line of values, in order from line 1; line 0 holds zeros.
typedef struct {
    fc_index count;
    double squares[FC_SPARSE_LANES]; // the squared norms; infinite in spare lanes
    int32_t *lines;                  // by column
    int32_t *columns;                // by line, and then d; room for d + 2
    double *values;                  // room for d + 1 lines
} fc_sparse_panel;

typedef struct {
    const fc_sparse_panel *panels;
    fc_index k;
} fc_sparse_panels;

typedef struct {
    void (*pack)(fc_targets centres, fc_index d, fc_sparse_panel *panel);

    // Writes the nearest centre of each row of a block, by fc_ordered_distance() of the dense
    // row. `scores` has room for every row and lane. False if a row's norm is not finite.
    bool (*assign)(const fc_rows *x, fc_range block, fc_sparse_panels centres, double *scores,
                   int32_t *labels);

    // Row i's squared distances to a panel's centres, to about nine digits, and 0 where it is
    // 0.
    void (*distances)(const fc_rows *x, fc_index i, const fc_sparse_panel *panel, double *out);

    // For each of a panel's centres, the block's weighted sum of `closest` if it were added.
    // Each row gets a bit in `closer` for every centre that is closer. Arrays are by row of x.
    void (*costs)(const fc_rows *x, fc_range block, const fc_sparse_panel *panel,
                  const double *weights, const double *closest, double *costs,
                  uint16_t *closer);
} fc_sparse_centres_kernels;

FC_DECLARE_KERNELS(sparse_centres)
