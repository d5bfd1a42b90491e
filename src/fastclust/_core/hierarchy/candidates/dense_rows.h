// The distances from a few clusters to every point outside them.
//
// In many dimensions, a central cluster is often the nearest to most points, and takes them in
// one by one. Measuring it anew each time would take cubic time. So a cluster may keep a dense
// row, and only the newcomers, the points that have joined it since, are measured.
//
// They are not measured against a subtree that has a dense row either, since that row holds the
// answer. All the subtree's points then get the distance to the whole of it, which makes no
// difference to a mean or a maximum over a cluster.
#pragma once

#include "hierarchy/candidates/measure.h"

enum { FC_MAX_BATCH = 128 }; // roots whose rows are updated together

typedef struct fc_dense_rows_pool fc_dense_rows_pool;

typedef struct {
    fc_index capacity;   // rows; once they are taken, the smallest subtrees lose theirs
    fc_index min_leaves; // a smaller root has its row only until the next update
    bool keeps_columns;  // packed between updates, which takes a copy of the data
} fc_dense_rows_options;

fc_dense_rows_pool *fc_dense_rows_new(fc_forest *forest, fc_dense_rows_options options,
                                      fc_measurer *measurers, int workers);

// Gives each of these roots a dense row of its own. They may not outnumber the rows.
void fc_update_dense_rows(fc_dense_rows_pool *pool, const fc_index *roots, fc_index count);

// The distance from a dense row's cluster to one of the members' clusters.
FC_INLINE double fc_read_dense_row(fc_method method, const double *row,
                                   const fc_members *members, fc_index cluster) {
    double total = fc_no_parts(method);
    for (fc_index p = members->starts[cluster]; p < members->starts[cluster + 1]; p++)
        total = fc_add_part(method, total, row[members->points[p]], members->shares[p]);
    return total;
}
