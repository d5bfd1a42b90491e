// SciPy's two orders of merging, and what they ask of a back end that holds the clusters.
//
// A cluster lives in the slot of its highest row, as in SciPy, since slots decide its ties.
// A search that fails the job returns FC_NO_BEST.
#pragma once

#include "base/job.h"

// Far above the relative difference between two ways to compute one height.
#define FC_HEIGHT_ERROR 0x1p-38

typedef struct fc_clusters fc_clusters;

struct fc_clusters {
    fc_job *job;
    fc_index n;

    // Merges the clusters in slots a < b into slot b, and records the merge.
    void (*merge)(fc_clusters *, fc_index a, fc_index b, double height);

    // For fc_nn_chain(): the nearest other cluster. The lowest slot wins a tie, except that
    // `preferred`, unless it is FC_NONE, wins all of its own.
    fc_best (*nearest)(fc_clusters *, fc_index slot, fc_index preferred);

    // For fc_generic_linkage(), each slot has a lower bound on its distances to higher slots.
    // These two find the nearest higher slot, of every slot but the last or of one, and make
    // its distance the bound. The lowest slot wins a tie.
    void (*first_bounds)(fc_clusters *, fc_best *nearest);
    fc_best (*tighten_bound)(fc_clusters *, fc_index slot);

    // Whether the distance from `slot` to `other` equals the slot's bound.
    bool (*attains_bound)(fc_clusters *, fc_index slot, fc_index other);

    // Lowers the bounds that the new union in `slot` undercuts. Lists those slots in ascending
    // order, each with its new bound, and returns how many there are.
    fc_index (*lower_bounds)(fc_clusters *, fc_index slot, fc_best *lowered);

    // NULL if the back end's distances have SciPy's bits. Otherwise they are within
    // FC_HEIGHT_ERROR. Then a new bound takes effect only when it is adopted, just before the
    // heap learns of it, so that exact_bound() always speaks of what the heap holds.
    void (*adopt_bound)(fc_clusters *, fc_index slot, fc_best nearest);
    double (*exact_bound)(void *clusters, fc_index slot);
};

// Of two slots and their distances, the one that `nearest` would choose.
FC_INLINE fc_best fc_nearer(fc_best a, fc_best b, fc_index preferred) {
    if (a.value == b.value && (a.index == preferred || b.index == preferred))
        return (fc_best){a.value, preferred};
    return fc_better(a, b);
}

void fc_nn_chain(fc_clusters *clusters); // for reducible methods
void fc_generic_linkage(fc_clusters *clusters);
