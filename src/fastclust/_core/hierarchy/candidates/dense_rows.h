// The distances from each large cluster to every point outside it.
//
// In many dimensions, a central cluster is often the nearest to most points, and takes them in
// one by one. Measuring it anew each time would take cubic time. So a cluster with over a fixed
// fraction of the points keeps a dense row, and only those that joined it since are measured.
#pragma once

#include "hierarchy/candidates/measure.h"

enum { FC_MAX_DENSE_ROWS = 64 };

typedef struct {
    fc_index min_leaves; // of a large cluster; so many that the rows cannot run out
    double *free_rows[FC_MAX_DENSE_ROWS];
    fc_index n_free_rows;
    fc_members newcomers; // scratch
} fc_dense_rows_pool;

fc_dense_rows_pool fc_dense_rows_new(const fc_forest *forest);

// Gives each of the first `n_large` roots a dense row of its own. `members` holds all roots.
void fc_update_dense_rows(fc_dense_rows_pool *pool, fc_forest *forest, const fc_index *roots,
                          fc_index n_large, const fc_members *members, fc_measurer *measurers,
                          int workers);

// The distance from a dense row's cluster to one of the members' clusters.
FC_INLINE double fc_read_dense_row(fc_method method, const double *row,
                                   const fc_members *members, fc_index cluster) {
    double total = fc_no_parts(method);
    for (fc_index p = members->starts[cluster]; p < members->starts[cluster + 1]; p++)
        total = fc_add_part(method, total, row[members->points[p]], members->shares[p]);
    return total;
}
