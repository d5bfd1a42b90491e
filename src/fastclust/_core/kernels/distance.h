// Tiles of distances between dense rows.
//
// The columns of a tile are packed into panels: several points side by side, feature after
// feature. Different pairs fill the vector lanes and each pair adds its features in order,
// without FMA. That gives SciPy's bits on every instruction set, whatever the tiling, and
// d(x, y) = d(y, x) exactly.
#pragma once

#include "base/cpu.h"
#include "base/rows.h"

enum { FC_PANEL = 32 }; // every instruction set's panel width divides this

typedef enum { FC_PLAIN, FC_WEIGHTED, FC_OMIT_NAN, FC_MODES } fc_mode;

// How a formula relates to the Euclidean distance e between two rows, whose columns are scaled
// by the roots of their weights. It tells a neighbour index what it may prune.
typedef enum {
    FC_NO_GEOMETRY,
    FC_EUCLIDEAN,    // e
    FC_SQUARED,      // e^2
    FC_HALF_SQUARED, // e^2 / 2, between rows of unit length
    FC_GREAT_CIRCLE, // 2 asin(e / 2), between the unit vectors in the first three columns;
                     // those are rounded, so e is good only to about 1e-15, however small
    FC_MINKOWSKI,    // the p-norm, which is at least a multiple of e
} fc_geometry;

// Where a fast formula loses digits, so that a careful one must compute the distance again.
typedef enum {
    FC_NO_WEAKNESS,
    FC_POWERS_LEAVE_RANGE, // its terms may overflow or underflow
    FC_CLOSE_ROWS_CANCEL,  // its error is absolute, and so large beside a small distance
} fc_weakness;

typedef struct fc_metric fc_metric;

// out[r][c] = the distance from rows[r] to packed point c.
typedef void fc_tile_kernel(const fc_metric *metric, const double *const *rows, fc_index n_rows,
                            const double *panels, fc_index n_columns, double *const *out);

// A formula and its traits. kernels/distance.c has the table.
typedef struct fc_formula {
    const char *name;
    fc_tile_kernel *tile[FC_MODES]; // NULL in the modes that it lacks
    double cost;                    // of a term, relative to Euclidean
    fc_geometry geometry;
    double p;             // if the formula fixes it, or else 0
    int columns;          // likewise
    int extra_parameters; // for each column, in rows of d behind the weights
    fc_weakness weakness;
    const struct fc_formula *careful;
} fc_formula;

// A formula with its parameters.
struct fc_metric {
    fc_index d;            // doubles in a row
    const double *weights; // d of them, and then the formula's extra parameters
    double total;          // their sum, or the number of features
    bool is_packed;        // a double holds the bits of several features
    double p;
    fc_geometry geometry;
    double cost; // nanoseconds a distance, roughly

    fc_tile_kernel *tile;
    fc_tile_kernel *recompute; // with care, what `tile` left below `trusted` or not finite
    double trusted;
    bool always_recompute; // otherwise only after an overflow or underflow

    const struct fc_sparse_formula *sparse; // takes the tiles' place, for sparse rows
    double nonzeros;                        // in such a row, on average
};

typedef struct {
    const fc_formula *const *formulas; // up to a NULL

    // Packs float64 or float32 rows, repeating the last as far as a tile will read.
    void (*pack)(const fc_rows *rows, double *panels);

    // Scales each row, less its weighted mean if `centre`, so that plain dot products of such
    // rows are weighted cosines. `weights` may be NULL. A row of no length becomes NaN. `out`
    // may be `rows`.
    void (*unit_rows)(const double *rows, fc_index n, fc_index d, const double *weights,
                      bool centre, double *out);
} fc_distance_kernels;

FC_DECLARE_KERNELS(distance)
