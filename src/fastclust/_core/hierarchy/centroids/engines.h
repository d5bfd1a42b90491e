// Linkage of points in Euclidean space on the neighbour index, in O(nd) memory.
#pragma once

#include "hierarchy/engine.h"

// Whether a cluster's centroid and variance give its distances, or for complete linkage bound
// them, under this method and metric.
bool fc_has_centroids(const fc_source *source, fc_linkage_options options);

// With SciPy's ties,
fc_engine fc_link_centroids_by_chain;   // for reducible methods
fc_engine fc_link_centroids_by_generic; // for centroid and median

// and with free ones.
fc_engine fc_link_centroids_by_rounds;
fc_engine fc_link_centroids_by_closest_pair;
