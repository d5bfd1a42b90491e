// The merges so far, with a bounding box for each: what complete linkage needs to find the
// farthest pair between two clusters.
#pragma once

#include "vector/vector.h"

typedef struct fc_family fc_family;

fc_family *fc_family_new(fc_job *job, fc_points points);
void fc_family_add_point(fc_family *family, fc_index node, const double *point);
void fc_family_add_union(fc_family *family, fc_index node, fc_index a, fc_index b,
                         double height);

// The largest squared distance between members of nodes a and b, or infinity if over `limit`.
double fc_farthest(const fc_family *family, fc_index a, fc_index b, double limit, int worker);
