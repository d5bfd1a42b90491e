#include "tree/tree.h"

// While a tree is read, a node that has a parent holds minus its size.
static fc_flaw read_merge(const double *z, fc_tree *tree, fc_index k) {
    fc_index node = tree->n + k, size = 0;
    for (int side = 0; side < 2; side++) {
        if (!(z[side] >= 0 && z[side] < (double)node) || z[side] != (double)(fc_index)z[side])
            return FC_UNKNOWN_CHILD;
        fc_index child = tree->children[2 * k + side] = (fc_index)z[side];
        if (tree->sizes[child] < 0)
            return FC_REUSED_CHILD;
        size += tree->sizes[child];
        tree->sizes[child] *= -1;
    }
    tree->sizes[node] = size;
    tree->heights[k] = z[2];
    return !isfinite(z[2]) ? FC_BAD_HEIGHT : z[3] != (double)size ? FC_BAD_COUNT : FC_SOUND;
}

fc_flaw fc_tree_read(const double *Z, fc_tree *tree, fc_index *row) {
    for (fc_index i = 0; i < tree->n; i++)
        tree->sizes[i] = 1;
    for (*row = 0; *row < tree->n - 1; ++*row) {
        double z[4]; // a copy, so that another thread cannot change what has been checked
        memcpy(z, Z + 4 * *row, sizeof z);
        fc_flaw flaw = read_merge(z, tree, *row);
        if (flaw != FC_SOUND)
            return flaw;
    }
    for (fc_index node = 0; node < 2 * tree->n - 2; node++)
        tree->sizes[node] *= -1;
    return FC_SOUND;
}

FC_INLINE double folded(fc_fold fold, double own, double other) {
    switch (fold) {
    case FC_SUM: return own + other;
    case FC_LEAST: return fc_lesser(other, own);
    case FC_GREATEST: return fc_greater(other, own);
    default: return (own + other) / 2;
    }
}

void fc_sweep_up(const fc_tree *tree, fc_fold fold, double *values) {
    for (fc_index k = 0; k < tree->n - 1; k++) {
        double left = values[tree->children[2 * k]], right = values[tree->children[2 * k + 1]];
        double *own = &values[tree->n + k];
        *own = folded(fold, fold == FC_MIDPOINT ? left : folded(fold, *own, left), right);
    }
}

void fc_sweep_down(const fc_tree *tree, fc_fold fold, double *values) {
    for (fc_index at = 2 * tree->n - 3; at >= 0; at--) {
        double *own = &values[tree->children[at]];
        *own = folded(fold, *own, values[tree->n + at / 2]);
    }
}

void fc_tree_starts(const fc_tree *tree, const bool *flipped, fc_index *starts) {
    starts[2 * tree->n - 2] = 0;
    for (fc_index k = tree->n - 2; k >= 0; k--) {
        bool flip = flipped && flipped[k];
        fc_index left = tree->children[2 * k + flip], right = tree->children[2 * k + !flip];
        starts[left] = starts[tree->n + k];
        starts[right] = starts[left] + tree->sizes[left];
    }
}
