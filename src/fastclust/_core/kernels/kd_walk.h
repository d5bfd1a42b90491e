// The nodes of a kd-tree, and the walk that searches them.
//
// A leaf is FC_LEAF consecutive points, stored feature after feature. Level 0 has a bounding
// box for each leaf, and each level above has one for every FC_FAN boxes below. Siblings are
// stored side by side, as a group, so that one vector operation measures them all.
#pragma once

#include "base/cpu.h"
#include "kernels/collector.h"

enum { FC_LEAF = 32, FC_FAN = 8, FC_MAX_LEVELS = 12 };

typedef struct {
    fc_index d;
    const double *scales; // of the features, or NULL
    fc_index levels;
    double *groups[FC_MAX_LEVELS];

    // The arrays fill whole leaves, and a spare point's anchor is NaN.
    double *anchors;

    // The terms of the cost (neighbors/index.h), each NULL unless in use.
    const fc_index *component;
    const double *core;
    double *offsets;
    const double *variance, *inverse_weight;
} fc_kd_nodes;

// A group has a row of FC_FAN values for the low and the high edge of each feature in turn.
// Then come the least variance or core cost, and the greatest inverse weight or the component
// that fills the box (else -1).
FC_INLINE fc_index fc_group_size(fc_index d) { return (2 * d + 2) * FC_FAN; }

// Where a point's first feature is. The next is FC_LEAF further on.
FC_INLINE fc_index fc_leaf_place(fc_index d, fc_index point) {
    return (point & -FC_LEAF) * d + (point & (FC_LEAF - 1));
}

typedef struct {
    // Fits boxes to what is below them; those from `filled` on are empty. Without `edges`, only
    // the terms are fitted.
    void (*fit)(const fc_kd_nodes *, fc_index level, fc_range boxes, fc_index filled,
                bool edges);

    // Answers a query that has begun, given its row if it is from outside. Returns the number
    // of leaves read.
    fc_index (*search)(const fc_kd_nodes *, fc_query *, const double *row);
} fc_kd_walk_kernels;

FC_DECLARE_KERNELS(kd_walk)
