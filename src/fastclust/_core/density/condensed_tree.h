// HDBSCAN's condensed tree (Campello, Moulavi, Zimek and Sander 2015), and the choice of
// clusters from it. Levels are kept as heights; the paper's density, lambda, is 1 / height.
#pragma once

#include "base/job.h"

// Cluster 0 is the root, and a parent comes before its children.
typedef struct {
    fc_index parent;
    fc_index size;    // at birth
    double birth;     // the height at which its parent splits; infinite for the root
    double death;     // the height at which it splits or vanishes
    double lowest;    // the least death among it and its descendants, with a stand-in for 0
    double stability; // the sum over its rows of the range of densities that they spend in it
} fc_density_cluster;

typedef struct {
    fc_index n, n_clusters;
    fc_density_cluster *clusters;

    // By row: the last cluster that it is in, and the height at which it falls out.
    fc_index *last_cluster;
    double *exit_height;
} fc_condensed_tree;

// Leaves have min_size rows or more, and every other cluster has two children or more.
FC_INLINE fc_index fc_most_clusters(fc_index n, fc_index min_size) {
    return 1 + 2 * (n / min_size);
}

// Fills in a tree that has its `n` and its room. Z is a valid linkage matrix whose heights
// never fall, and min_size is at least 2.
void fc_condense_tree(fc_job *job, const double *Z, fc_index min_size, fc_condensed_tree *tree);

// Writes each row's GLOSH score.
void fc_outlier_scores(const fc_condensed_tree *tree, double *scores);
