// Distances between clusters, computed from their points in tiles.
#pragma once

#include "distance/block.h"
#include "hierarchy/candidates/forest.h"

enum { FC_MAX_GROUP = 1024 }; // clusters that are measured together, as rows or as columns

// One worker's scratch.
typedef struct {
    _Alignas(64) const fc_forest *forest;
    int worker;
    fc_index width; // the most columns at a time
    fc_block columns;
    double *tile;
    double *to_points, *to_clusters; // from one cluster to the columns
    double *carried;                 // by row, to a cluster that continues in the next columns
    double unpolled;                 // nanoseconds of work since the last look for Ctrl-C
} fc_measurer;

fc_measurer *fc_measurers_new(const fc_forest *forest, int workers);

// Takes up to a measurer's `width` of points as a block's columns.
void fc_pack_points(const fc_forest *forest, fc_block *block, const fc_index *points,
                    fc_index count);

// `distances` are those from the cluster `row` to the clusters `columns`, or to the points.
typedef void fc_distance_visitor(void *context, fc_index row, fc_range columns,
                                 const double *distances);

// Visits each cluster in `rows` that has points, with its distances to the block's columns.
void fc_measure_to_columns(fc_measurer *measurer, const fc_block *block,
                           const fc_members *members, fc_range rows, fc_distance_visitor *visit,
                           void *context);

// Visits the distances between two runs of clusters, of which `rows` has at most FC_MAX_GROUP.
// A cluster's distance to itself is meaningless.
void fc_measure_between(fc_measurer *measurer, const fc_members *members, fc_range rows,
                        fc_range columns, fc_distance_visitor *visit, void *context);

// Which pairs of clusters a pass visits: those within `chosen`, once each with the lower number
// as the row; and, as columns, the chosen ones against the `others`.
typedef struct {
    fc_range chosen, others;
    double *share_met; // gets the share of the chosen clusters that each has met, as that grows
} fc_pass;

// No two visits at one time have a chosen cluster in common, and each such cluster's visits
// come in an order that does not depend on the number of workers.
void fc_measure_pass(fc_measurer *measurers, int workers, const fc_members *members,
                     fc_pass pass, fc_distance_visitor *visit, void *context);
