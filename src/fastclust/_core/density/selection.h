// Flat clusters from a condensed tree.
#pragma once

#include "density/condensed_tree.h"

typedef struct {
    bool takes_leaves; // rather than the clusters with the greatest excess of mass
    bool allows_root;
    double epsilon;    // no split below this height counts
    fc_index max_size; // under excess of mass
} fc_selection_options;

// A flat cluster.
typedef struct {
    fc_index cluster; // of the tree
    double limit;     // its rows are those that fall out of it, or of a descendant, up to here
} fc_selected;

// Writes the flat clusters, in the order of their first rows, and returns their number. Also
// writes each row's label, or FC_NONE, and the strength of its membership.
fc_index fc_select_clusters(fc_job *job, const fc_condensed_tree *tree,
                            fc_selection_options options, fc_selected *selected,
                            fc_index *labels, double *strengths);
