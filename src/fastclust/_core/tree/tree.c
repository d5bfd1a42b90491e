#include "tree/tree.h"

static bool is_node_below(double value, fc_index end) {
    return value >= 0 && value < (double)end && value == (double)(fc_index)value;
}

// While a tree is read, a node's size is negated to mark that it has found its parent.
static fc_tree_error read_merge(const double z[4], fc_tree *tree, fc_index k) {
    const fc_index n = tree->n;
    const double height = z[2];
    fc_index size = 0;
    for (int side = 0; side < 2; side++) {
        if (!is_node_below(z[side], n + k))
            return FC_UNKNOWN_CHILD;
        const fc_index child = (fc_index)z[side];
        if (tree->sizes[child] < 0)
            return FC_REUSED_CHILD;
        if (child >= n && tree->heights[child - n] == INFINITY && isfinite(height))
            return FC_FINITE_ABOVE_INFINITE;
        tree->children[2 * k + side] = child;
        size += tree->sizes[child];
        tree->sizes[child] *= -1;
    }
    tree->sizes[n + k] = size;
    tree->heights[k] = height;
    if (isnan(height) || height == -INFINITY)
        return FC_BAD_HEIGHT;
    return z[3] == (double)size ? FC_VALID_TREE : FC_BAD_COUNT;
}

fc_tree_error fc_tree_read(const double *Z, fc_tree *tree, fc_index *row) {
    for (fc_index i = 0; i < tree->n; i++)
        tree->sizes[i] = 1;
    for (fc_index k = 0; k < tree->n - 1; k++) {
        // Each value is read once, so that another thread cannot change it after its check.
        const volatile double *given = Z + 4 * k;
        const double z[4] = {given[0], given[1], given[2], given[3]};
        const fc_tree_error error = read_merge(z, tree, k);
        if (error != FC_VALID_TREE) {
            *row = k;
            return error;
        }
    }
    for (fc_index node = 0; node < 2 * tree->n - 2; node++)
        tree->sizes[node] *= -1;
    return FC_VALID_TREE;
}

FC_INLINE double combine(fc_fold fold, double own, double other) {
    switch (fold) {
    case FC_FOLD_SUM: return own + other;
    case FC_FOLD_MIN: return fc_lesser(other, own);
    case FC_FOLD_MAX: return fc_greater(other, own);
    default: return (own + other) / 2;
    }
}

void fc_fold_up(const fc_tree *tree, fc_fold fold, double *values) {
    for (fc_index k = 0; k < tree->n - 1; k++) {
        const double left = values[tree->children[2 * k]];
        const double right = values[tree->children[2 * k + 1]];
        double *own = &values[tree->n + k];
        *own = fold == FC_FOLD_MIDPOINT ? left : combine(fold, *own, left);
        *own = combine(fold, *own, right);
    }
}

void fc_fold_down(const fc_tree *tree, fc_fold fold, double *values) {
    for (fc_index k = tree->n - 2; k >= 0; k--)
        for (int side = 0; side < 2; side++) {
            double *child = &values[tree->children[2 * k + side]];
            *child = combine(fold, *child, values[tree->n + k]);
        }
}

void fc_tree_starts(const fc_tree *tree, const bool *flipped, fc_index *starts) {
    starts[2 * tree->n - 2] = 0;
    for (fc_index k = tree->n - 2; k >= 0; k--) {
        const bool flip = flipped && flipped[k];
        const fc_index left = tree->children[2 * k + flip];
        const fc_index right = tree->children[2 * k + !flip];
        starts[left] = starts[tree->n + k];
        starts[right] = starts[left] + tree->sizes[left];
    }
}
