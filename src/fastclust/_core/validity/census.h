// How far each row is from its own cluster and from the others, in one pass over the distances.
#pragma once

#include "distance/source.h"

// Several partitions of the same rows. Every cluster is a union of cells, and none is empty.
typedef struct {
    fc_index n_rows, n_cells, count;
    const fc_index *rows;     // the source's points that take part, ascending
    const fc_index *cells;    // by row
    const fc_index *clusters; // by partition, then cell
} fc_partitions;

// The first three are by partition, then row.
typedef struct {
    double *within, *between; // sums of distances to the row's cluster, and to all others
    double *neighbour;        // the least mean distance to another cluster
    double *extremes;         // unless NULL: FC_EXTREMES lines, with the cells as clusters
} fc_census;

typedef struct {
    bool allow_negative;
    bool skip_nan;       // such a pair adds nothing, though `neighbour` still counts it
    fc_index table_size; // the most sums to hold in order to read each distance only once
} fc_census_options;

// Fails the job at a distance that is not finite.
void fc_take_census(fc_job *job, const fc_source *source, fc_partitions partitions,
                    fc_census_options options, fc_census out);
