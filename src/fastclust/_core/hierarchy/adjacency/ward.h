// What ward.c and pendants.c share.
//
// A region is a cluster in the adjacency graph. It has a slot, which is one of its rows, and a
// node, which is its number in the tree: rows, and then unions in the order of their making.
#pragma once

#include "base/job.h"
#include "hierarchy/adjacency/queue.h"

typedef struct fc_pendants fc_pendants;

typedef struct {
    double size;
    uint32_t node;
    uint32_t partner;     // the node of its cheapest older neighbour, when last searched
    uint32_t last_search; // that listed it as a neighbour
    uint32_t n_neighbors;
    uint32_t *neighbors;   // slots, which may since have merged into others
    fc_pendants *pendants; // more neighbours, or NULL
} fc_region;

typedef struct {
    fc_job *job;
    fc_index n, d;
    fc_region *regions;     // by slot
    double *centroids;      // by slot
    fc_index *slots;        // by node; FC_NONE once it has merged
    struct fc_twins *twins; // by node, for pendants.c; NULL until needed
} fc_regions;

FC_INLINE double *fc_region_centroid(const fc_regions *r, fc_index slot) {
    return r->centroids + slot * r->d;
}

FC_INLINE double fc_sum_of_squares(const double *x, const double *y, fc_index d) {
    double total = 0;
    for (fc_index k = 0; k < d; k++)
        total += (x[k] - y[k]) * (x[k] - y[k]);
    return total;
}

// What merging two slots would add to the sum of squares, in scikit-learn's arithmetic.
FC_INLINE double fc_merging_cost(const fc_regions *r, fc_index a, fc_index b) {
    const double size_a = r->regions[a].size;
    const double size_b = r->regions[b].size;
    return fc_sum_of_squares(fc_region_centroid(r, a), fc_region_centroid(r, b), r->d) *
           (size_a * size_b / (size_a + size_b));
}

// pendants.c. Takes a cluster that touches only the hub into the hub's pendants.
void fc_add_pendant(fc_regions *r, fc_index hub, fc_index slot);

// Tells a hub's pendants that its centroid has moved this far.
void fc_hub_moved(fc_pendants *pendants, double distance);

// Moves the pendants of a slot that has merged to the hub that it merged into.
void fc_move_pendants(fc_regions *r, fc_pendants *from, fc_index hub);

fc_index fc_pendant_capacity(const fc_pendants *pendants); // which may be NULL

// The better of `best` and the hub's cheapest pendant, as a cost and a node.
fc_best fc_search_pendants(fc_regions *r, fc_index hub, fc_best best);
