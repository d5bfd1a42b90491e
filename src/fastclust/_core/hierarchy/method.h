// What each linkage method is like, as data.
#pragma once

#include "kernels/lance_williams.h"

typedef struct {
    // A union is never nearer to a third cluster than both its parts were (Bruynooghe 1978).
    // So reciprocal nearest neighbours may merge at any time, and heights never invert.
    bool is_reducible;

    // The geometries under which a cluster's centroid and variance determine its distances.
    bool has_centroids_if_euclidean;
    bool has_centroids_if_squared;
    bool is_bounded_by_centroids; // from below, under any geometry
    bool has_variance;            // as a term of those distances or bounds
} fc_method_traits;

FC_INLINE fc_method_traits fc_traits(fc_method method) {
    static const fc_method_traits traits[] = {
        [FC_SINGLE] = {.is_reducible = true},
        [FC_COMPLETE] = {.is_reducible = true,
                         .is_bounded_by_centroids = true,
                         .has_variance = true},
        [FC_AVERAGE] = {.is_reducible = true,
                        .has_centroids_if_squared = true,
                        .has_variance = true},
        [FC_WEIGHTED_AVERAGE] = {.is_reducible = true},
        [FC_WARD] = {.is_reducible = true, .has_centroids_if_euclidean = true},
        [FC_CENTROID] = {.has_centroids_if_euclidean = true},
        [FC_MEDIAN] = {.has_centroids_if_euclidean = true},
        [FC_USER_RULE] = {0},
    };
    return traits[method];
}

// Ward's distance between two clusters is this times the distance between their centroids.
FC_INLINE double fc_ward_factor(double size_a, double size_b) {
    return sqrt(2 * (size_a * size_b) / (size_a + size_b));
}
