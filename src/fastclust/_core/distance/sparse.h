// What blocks do when their source's rows are sparse: they keep inverted indexes in place of
// packed panels. Time and memory follow the non-zeros, whatever the number of columns.
#pragma once

#include "distance/source.h"
#include "kernels/sparse.h"

// Turns a metric from fc_metric_init() into one for these sparse rows, which are on no list.
// False if the formula has no sparse form.
bool fc_sparse_metric_init(fc_metric *metric, const char *formula, const fc_rows *rows);

// How many points share one index; a multiple of FC_PANEL.
fc_index fc_points_per_index(const fc_metric *metric);

// Consecutive runs of a block's points, each with its own index.
typedef struct fc_sparse_block {
    fc_inverted_index *indexes;
    const fc_index *ids; // of the points, once they are packed
    fc_index room;       // for postings
    fc_posting *postings, *spare;
    fc_index *directories;
    double *sizes;
} fc_sparse_block;

// With room for any `capacity` distinct points.
fc_sparse_block *fc_sparse_block_new(fc_job *job, const fc_source *source, fc_index capacity);

void fc_sparse_block_pack(fc_sparse_block *block, const fc_source *source, const fc_index *ids,
                          fc_index count);

// The distances from a row to the packed points in `columns`.
void fc_sparse_block_read(const fc_sparse_block *block, const fc_source *source,
                          fc_sparse_row query, fc_range columns, double *out);

// The same to any of the source's points, a pair at a time and with no index.
void fc_sparse_read_list(const fc_source *source, fc_sparse_row query, const fc_index *ids,
                         fc_index count, double *out);

// The same to one point, given its dot product with the query and its squared length.
double fc_sparse_distance_given(const fc_source *source, fc_sparse_row query, fc_index id,
                                double product, double square);

// Two rows within some distance have a dot product of at least slope * s - offset, where s is
// the sum of their squared lengths. Rounding is allowed for, and the slope is not negative.
typedef struct {
    double slope, offset;
} fc_product_bound;

fc_product_bound fc_bound_products(const fc_metric *metric, double distance);

// Fills in an index of all the rows, given its `postings`, `sizes` and `directory`. The last
// needs fc_directory_size() places. `spare` is scratch, as long as the postings.
void fc_invert(const fc_rows *rows, fc_inverted_index *index, fc_posting *spare);

FC_INLINE fc_index fc_directory_size(fc_index n_postings) { return 4 * n_postings + 2; }
