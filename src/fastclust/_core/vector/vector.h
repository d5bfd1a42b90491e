// Linkage of points in Euclidean space, in O(nd) memory.
#pragma once

#include "base/job.h"
#include "kernels/lance_williams.h"

// No coordinate may exceed 2^400 in magnitude, and weights lie between 2^-30 and 2^30.
typedef struct {
    const double *rows, *weights; // the weights may be NULL
    fc_index n, d;
} fc_points;

typedef enum { FC_BY_PROBE, FC_BY_TREE, FC_BY_SWEEP } fc_route;

typedef struct {
    fc_method method; // average is of squared distances; weighted and users' rules are not here
    fc_route route;
    bool strict; // give up if some cluster has two nearest neighbours, or nearly so
} fc_vector_options;

// The largest absolute coordinate, or infinity if any is not finite.
double fc_magnitude(fc_points points);

// Writes a linkage matrix of squared heights. Gives up if one of them underflows.
void fc_linkage_vector(fc_job *job, fc_points points, fc_vector_options options, double *Z);
