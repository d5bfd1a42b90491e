// Nearest neighbours in a tree of bounding boxes.
//
// A leaf is FC_LEAF consecutive slots, stored feature after feature. Level 0 has a box for each
// leaf, and each level above has one for every FC_FAN boxes below. Siblings are stored as a
// group, side by side, so that one vector operation measures them all.
#pragma once

#include "base/cpu.h"
#include "base/types.h"

enum { FC_LEAF = 32, FC_FAN = 8, FC_MAX_LEVELS = 20 };

typedef struct {
    fc_index d, levels;
    double *groups[FC_MAX_LEVELS]; // each is 2 d + 2 rows of FC_FAN: see boxes.c
    double *anchors;               // NaN in the slots that pad the last leaf

    // Either the points have components, and a neighbour must be in another one,
    const fc_index *component;
    // or the cost is (gap + spreads) / (lightnesses), as in vector/clusters.h.
    double *offsets;
    const double *spread, *lightness;
} fc_box_tree;

typedef struct fc_query fc_query;

struct fc_query {
    fc_index slot;
    double horizon, slack; // costs over the horizon, or over the best times slack, are ignored

    // If not NULL, the formula is only a lower bound. This gives the cost, or infinity if that
    // is over `limit`.
    double (*cost)(const fc_query *, fc_index other, double limit);

    fc_best best;     // the lowest slot on a tie; with none, the value is a lower bound
    double runner_up; // right if it is within the slack
    fc_index leaves;  // raised by the number read
};

FC_INLINE fc_index fc_group_size(fc_index d) { return (2 * d + 2) * FC_FAN; }

// Where a slot's first feature is; the next is FC_LEAF further on.
FC_INLINE fc_index fc_leaf_place(fc_index d, fc_index slot) {
    return (slot & -FC_LEAF) * d + (slot & (FC_LEAF - 1));
}

typedef struct {
    // Fits boxes to what is below them, or if `labels_only` just notes their components.
    // Boxes from `filled` on are empty.
    void (*fit)(const fc_box_tree *tree, fc_index level, fc_range boxes, fc_index filled,
                bool labels_only);
    void (*nearest)(const fc_box_tree *tree, fc_query *query);
} fc_boxes_kernels;

FC_DECLARE_KERNELS(boxes)
