// The two halves of an engine: a search finds nearest neighbours, and a strategy chooses
// merges.
//
// A search's answer depends on the clusters alone, ties included, and never on the threads or
// the instruction set. So does the tree, therefore.
#pragma once

#include "vector/clusters.h"

typedef struct fc_search fc_search;

struct fc_search {
    fc_clusters *clusters;

    // Settles every slot that needs a search, or raises its reach above its horizon.
    void (*find_all)(fc_search *);
    void (*find)(fc_search *, fc_index slot);

    // Unites pairs that have been linked.
    void (*merge)(fc_search *, const fc_pair *pairs, fc_index count);

    // Catches up after many merges: new components, or many dead slots. May renumber the slots
    // of any method but single. NULL if there is nothing to do.
    void (*renew)(fc_search *);

    // How many searches in bulk cost as much as finding one merge on its own.
    fc_index patience;
};

// The sieve's entries have room for so many slots, and its bound for so many features.
enum { FC_SIEVE_SLOTS = 1 << 29, FC_SIEVE_FEATURES = 1 << 20 };

// These open the clusters' slots, and give NULL on failure.
fc_search *fc_kdtree_new(fc_clusters *c);
fc_search *fc_sieve_new(fc_clusters *c);

// Leaves that a search of the tree reads, on average, as told by a few.
double fc_kdtree_probe(fc_search *tree, fc_index searches);

// Single linkage, to the end.
void fc_boruvka(fc_search *search);

// These merge until at most `goal` clusters are left.
void fc_merge_reciprocal(fc_search *search, fc_index goal); // Ward, complete and average
void fc_merge_greedily(fc_search *search, fc_index goal);   // centroid and median
