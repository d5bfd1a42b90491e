// The farthest pair between two clusters, which is what complete linkage asks for.
#pragma once

#include "neighbors/index.h"

// The merges so far, with a bounding box for each. Clusters are named by the index's points.
typedef struct fc_bounding_hierarchy fc_bounding_hierarchy;

fc_bounding_hierarchy *fc_bounding_hierarchy_new(fc_neighbor_index *index);

// Safe for several merges at once.
void fc_bounding_hierarchy_merge(fc_bounding_hierarchy *h, fc_change merge);

void fc_bounding_hierarchy_renumber(fc_bounding_hierarchy *h, const fc_index *old_number);

// The greatest squared distance between members of a and b, or infinity if it is over `limit`.
double fc_farthest(const fc_bounding_hierarchy *h, fc_index a, fc_index b, double limit,
                   int worker);

// The metric's greatest distance, among the pairs whose squared distance is over `least`.
double fc_farthest_distance(const fc_bounding_hierarchy *h, fc_index a, fc_index b,
                            double least);
