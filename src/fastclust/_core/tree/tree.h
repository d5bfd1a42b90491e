// A checked linkage matrix, and the two folds from which every walk over it is built.
//
// Nodes 0 to n - 1 are the leaves, and merge k makes node n + k. A parent's number is above its
// children's, so a loop over the merges visits a tree of any depth in O(n), with no stack.
#pragma once

#include "base/job.h"

typedef struct {
    fc_index n;
    fc_index *children; // of merge k, at 2k and 2k + 1
    fc_index *sizes;    // of every node
    double *heights;    // of every merge: finite, or +inf from some merge up to the root
} fc_tree;

typedef enum {
    FC_VALID_TREE,
    FC_UNKNOWN_CHILD,
    FC_REUSED_CHILD,
    FC_BAD_HEIGHT,
    FC_FINITE_ABOVE_INFINITE,
    FC_BAD_COUNT,
} fc_tree_error;

// Fills the tree's arrays from Z, or stops at the first `row` that is in error.
fc_tree_error fc_tree_read(const double *Z, fc_tree *tree, fc_index *row);

typedef enum { FC_FOLD_SUM, FC_FOLD_MIN, FC_FOLD_MAX, FC_FOLD_MIDPOINT } fc_fold;

// `values` has one entry a node. Going up, each is combined with its children's results (a
// midpoint is of the children alone); going down, with its parent's.
void fc_fold_up(const fc_tree *tree, fc_fold fold, double *values);
void fc_fold_down(const fc_tree *tree, fc_fold fold, double *values);

// The position of each node's leftmost leaf. A merge's children trade places where `flipped`,
// which may be NULL.
void fc_tree_starts(const fc_tree *tree, const bool *flipped, fc_index *starts);
