// The clusters made so far, as a forest whose leaves are points and whose roots are active.
// A point is a row with its duplicates, and has the number of its leaf.
//
// Under average and weighted linkage, the distance between two clusters is a weighted mean of
// those between their points. A node's share is its weight in such a mean: in its parent, that
// is its part of their size, or a half under weighted linkage; further up, shares multiply.
// Complete linkage takes the maximum instead, and ignores shares.
#pragma once

#include "hierarchy/engine.h"

typedef struct {
    fc_index children[2]; // FC_NONE for a leaf
    fc_index point;       // one of its points
    fc_index n_leaves;
    double size, height;
    double share;      // in its parent
    double *dense_row; // its distance to every point outside it, or NULL; see dense_rows.h
} fc_node;

// A short cut towards the root, as in disjoint sets, with the share that it stands for.
typedef struct {
    fc_index node; // itself, at a root
    double share;
} fc_ancestor;

typedef struct {
    fc_job *job;
    const fc_source *source;
    fc_method method;
    fc_index n_leaves, n_nodes;
    fc_index *rows; // by point: the first of its rows in the source
    fc_node *nodes; // leaves, then unions in the order of their making
    fc_ancestor *ancestors;
    fc_ancestor *stack; // scratch
    fc_edge *merges;    // where the next merge goes
} fc_forest;

// Some clusters' points, each with its share in its cluster.
typedef struct {
    fc_index n_clusters;
    fc_index *starts; // cluster k has the points from starts[k] up to starts[k + 1]
    fc_index *points;
    double *shares;
} fc_members;

// For each row, the first that is equal to it and at 0 from it.
fc_index *fc_find_coincident_rows(fc_job *job, const fc_source *source);
fc_index fc_count_points(const fc_index *first_equal, fc_index n);

// Such rows merge at once, and become one leaf.
fc_forest fc_forest_new(fc_job *job, const fc_source *source, fc_linkage_options options,
                        const fc_index *first_equal, fc_edge *merges);

// Joins two roots, and returns their union.
fc_index fc_forest_merge(fc_forest *forest, fc_index a, fc_index b, double height);

FC_INLINE fc_index fc_n_roots(const fc_forest *forest) {
    return 2 * forest->n_leaves - forest->n_nodes;
}

FC_INLINE bool fc_is_root(const fc_forest *forest, fc_index node) {
    return forest->ancestors[node].node == node;
}

// Shares stop shrinking long before they underflow, since 0 times infinity would be NaN.
FC_INLINE double fc_multiply_shares(double a, double b) { return fc_greater(a * b, 0x1p-400); }

// The root above a node, and the node's share in it.
FC_INLINE fc_ancestor fc_root_of(fc_forest *forest, fc_index node) {
    fc_ancestor root = {node, 1};
    while (!fc_is_root(forest, root.node)) {
        fc_ancestor *link = &forest->ancestors[root.node];
        const fc_ancestor next = forest->ancestors[link->node];
        *link = (fc_ancestor){next.node, fc_multiply_shares(link->share, next.share)};
        root = (fc_ancestor){link->node, fc_multiply_shares(root.share, link->share)};
    }
    return root;
}

// A distance to a cluster is built up from those to its parts, starting from fc_no_parts().
FC_INLINE double fc_no_parts(fc_method method) { return method == FC_COMPLETE ? -INFINITY : 0; }
FC_INLINE double fc_add_part(fc_method method, double total, double distance, double share) {
    return method == FC_COMPLETE ? fc_greater(distance, total) : total + share * distance;
}

FC_INLINE double fc_to_union(fc_method method, double first, double second,
                             const double shares[2]) {
    const double part = fc_add_part(method, fc_no_parts(method), first, shares[0]);
    return fc_add_part(method, part, second, shares[1]);
}

fc_members fc_allocate_members(fc_job *job, fc_index max_clusters, fc_index max_points);

FC_INLINE fc_range fc_points_of(const fc_members *members, fc_range clusters) {
    return (fc_range){members->starts[clusters.begin], members->starts[clusters.end]};
}

FC_INLINE void fc_rows_of(const fc_forest *forest, const fc_index *points, fc_index count,
                          fc_index *rows) {
    for (fc_index k = 0; k < count; k++)
        rows[k] = forest->rows[points[k]];
}

// Appends a node's points to `members`, as one more cluster.
void fc_add_members(fc_forest *forest, fc_index node, fc_members *members);

// The same, but subtrees that have a dense row are listed in `skipped` instead, each with its
// share. Returns how many those are.
fc_index fc_add_members_without_rows(fc_forest *forest, fc_index node, fc_members *members,
                                     fc_ancestor *skipped);
