// The table of optimal leaf ordering (Bar-Joseph, Gifford and Jaakkola 2001).
//
// Leaves are named by their positions in the tree's own order, so that a subtree is a range.
// For leaves u and w, cost(u, w) is the length of the best path from u to w through all leaves
// of the smallest subtree that holds both. With u on its left side and w on its right,
//
//     cost(u, w) = min over m, k of cost(u, m) + d(m, k) + cost(k, w),
//
// where m is in the half of the left side that u is not in, and likewise k. That is two
// min-plus products. Only this merge needs d(u, w), so the cost takes its place in one
// condensed vector.
#pragma once

#include "tree/min_plus.h"
#include "tree/tree.h"

typedef struct {
    const fc_tree *tree;
    fc_index *starts; // each node's first position
    fc_index *leaves; // the leaf at each position

    // The root's costs are never needed, and would be most of the work on a balanced tree. So
    // between its two sides, this still holds the distances.
    fc_symmetric costs;
    double *shortest; // by merge: the least distance between its two sides
} fc_path_costs;

// Fails the job unless sums of n distances are finite.
fc_path_costs fc_find_path_costs(fc_job *job, const fc_tree *tree, const fc_source *source);

FC_INLINE fc_range fc_positions_of(const fc_path_costs *table, fc_index node) {
    return (fc_range){table->starts[node], table->starts[node] + table->tree->sizes[node]};
}

// Side 0 or 1 of a node. Both sides of a leaf are the leaf itself.
FC_INLINE fc_range fc_side_of(const fc_path_costs *table, fc_index node, int side) {
    const fc_index k = node - table->tree->n;
    return fc_positions_of(table, k < 0 ? node : table->tree->children[2 * k + side]);
}
