// Distances between sparse rows, with the bits that the same rows would give if dense.
//
// A set of points is held as an inverted index: all their entries, sorted by column. One query
// row is measured against the whole set at once, and every pair still adds its columns in
// ascending order. Columns in which both rows are zero add nothing, and are never visited.
#pragma once

#include "kernels/distance.h"

enum { FC_INDEX_POINTS = 1024 }; // the most in one index, whose sums then fit the fastest cache

typedef struct {
    int32_t column;
    int32_t point; // its place in the index
    double value;
} fc_posting;

typedef struct {
    fc_index count;       // of points
    fc_index n_postings;  // or FC_NONE if the points are not indexed
    fc_posting *postings; // by column, and then by point
    fc_posting *terms;    // the same, with what each adds where the query is zero
    double *sizes;        // fc_sparse_size() of each point

    // Column k's postings are among those from directory[k >> shift] up to the next entry.
    fc_index *directory;
    int shift;
} fc_inverted_index;

// The number of entries, or NaN for a row whose distances an encoding has made undefined.
FC_INLINE double fc_sparse_size(fc_sparse_row row) {
    return row.count > 0 && isnan(row.values[0]) ? NAN : (double)row.count;
}

// Where the postings of a column are, or would be.
FC_INLINE fc_range fc_postings_of(const fc_inverted_index *index, int32_t column) {
    const fc_index *bucket = index->directory + (column >> index->shift);
    fc_range found = {bucket[0], bucket[1]};
    if (index->shift == 0)
        return found;
    for (fc_index count = fc_length(found); count > 0; count /= 2)
        if (index->postings[found.begin + count / 2].column < column)
            found.begin += count - count / 2;
    found.end = found.begin;
    while (found.end < bucket[1] && index->postings[found.end].column == column)
        found.end++;
    return found;
}

// Which columns of a pair a formula must visit.
typedef enum {
    FC_SHARED_COLUMNS, // those where neither is zero: a dot product, and the rows' sizes
    FC_ALL_TERMS,      // those where either is not, for one sum or maximum
    FC_PAIR_BY_PAIR,   // the same for several sums, with no index
} fc_sparse_method;

// How a formula follows from the dot product p of two rows, and the sum s of their squared
// lengths. It tells a neighbour index what it may prune.
typedef enum {
    FC_UNRELATED,
    FC_ONE_LESS_PRODUCT, // 1 - p, and s is 2
    FC_EXPANDED_SQUARE,  // s - 2 p
    FC_EXPANDED_ROOT,    // its root
    FC_TANIMOTO,         // 1 - p / (s - p)
} fc_product_relation;

typedef double fc_pair_kernel(const fc_metric *metric, fc_sparse_row x, fc_sparse_row y);

typedef struct fc_sparse_formula {
    const char *name; // as in the dense table, which has its other traits
    fc_sparse_method method;
    fc_product_relation relation;
    bool takes_weights;

    // One distance, by merging the two rows.
    fc_pair_kernel *pair;

    // One distance, from a dot product and the two sizes, under FC_SHARED_COLUMNS.
    double (*of_product)(const fc_metric *metric, double product, double x_size, double y_size);

    // Sets the index's `terms`, if the method needs them.
    void (*prepare)(const fc_metric *metric, fc_inverted_index *index);

    // The distances to some of the index's points. Returns whether all are trusted and finite.
    bool (*row)(const fc_metric *metric, const fc_inverted_index *index, fc_sparse_row query,
                fc_range points, double *out);

    fc_pair_kernel *careful; // for those that are not, or NULL if there is no better way
} fc_sparse_formula;

typedef struct {
    const fc_sparse_formula *formulas; // up to one without a name

    // Like the dense unit_rows(), uncentred. `out` has a place for each of the row's values.
    void (*unit_row)(fc_sparse_row row, fc_index d, const double *weights, double *out);
} fc_sparse_kernels;

FC_DECLARE_KERNELS(sparse)
