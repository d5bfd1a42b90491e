// Going down the hierarchy, all edges of one weight are removed together. If that leaves two or
// more parts of min_size rows, each is a new cluster; if one, the cluster goes on in it. The
// rows of smaller parts fall out. O(n) time.
//
// A linkage matrix spells such a step as several merges of one height, in an order that depends
// on that of the rows. Here those count as one node with many parts, so the order is forgotten.
#include "density/condensed_tree.h"

enum { AHEAD = 12, MERGES_PER_POLL = 1 << 20 };

// What a merge inherits from those above it.
typedef struct {
    fc_index cluster;
    double exit_height; // if it has fewer than min_size rows
} descent;

typedef struct {
    const double *Z;
    fc_index n, min_size;
    fc_condensed_tree *tree;

    // By merge.
    uint8_t *large_parts; // that removing its height leaves: 0, 1, or 2 for any more
    descent *descents;
} condenser;

FC_INLINE double height_of(const condenser *c, fc_index merge) { return c->Z[4 * merge + 2]; }

// Negative for a row.
FC_INLINE fc_index child_of(const condenser *c, fc_index merge, int side) {
    return (fc_index)c->Z[4 * merge + side] - c->n;
}

FC_INLINE fc_index size_of(const condenser *c, fc_index merge) {
    return merge < 0 ? 1 : (fc_index)c->Z[4 * merge + 3];
}

static void count_large_parts(const condenser *c, fc_index merge) {
    fc_index count = 0;
    for (int side = 0; side < 2; side++) {
        const fc_index child = child_of(c, merge, side);
        if (size_of(c, child) >= c->min_size)
            count += height_of(c, child) == height_of(c, merge) ? c->large_parts[child] : 1;
    }
    c->large_parts[merge] = (uint8_t)fc_min(count, 2);
}

static fc_index new_cluster(fc_condensed_tree *tree, fc_index parent, fc_index size,
                            double birth) {
    tree->clusters[tree->n_clusters] = (fc_density_cluster){
        .parent = parent, .size = size, .birth = birth, .death = birth, .lowest = birth};
    return tree->n_clusters++;
}

FC_INLINE void leave(fc_density_cluster *cluster, fc_index rows, double height) {
    const double lifetime = fc_greater(1 / height - 1 / cluster->birth, 0); // and never NaN
    cluster->stability += (double)rows * lifetime;
    cluster->death = height;
    if (height > 0)
        cluster->lowest = height;
}

FC_INLINE void descend(const condenser *c, fc_index merge, int side) {
    fc_condensed_tree *tree = c->tree;
    const fc_index child = child_of(c, merge, side);
    const fc_index size = size_of(c, child);
    const double height = height_of(c, merge) + 0.0; // 1 / -0 would be negative
    descent next = c->descents[merge];
    if (size_of(c, merge) < c->min_size) {
        // These rows have fallen out already.
    } else if (size < c->min_size) {
        next.exit_height = height;
        leave(&tree->clusters[next.cluster], size, height);
    } else if (height_of(c, child) == height) {
        c->large_parts[child] = c->large_parts[merge];
    } else if (c->large_parts[merge] > 1) {
        leave(&tree->clusters[next.cluster], size, height);
        next.cluster = new_cluster(tree, next.cluster, size, height);
    }
    if (child >= 0) {
        c->descents[child] = next;
    } else {
        tree->last_cluster[child + c->n] = next.cluster;
        tree->exit_height[child + c->n] = next.exit_height;
    }
}

// A merge's children lie anywhere.
FC_INLINE void prefetch_children(const condenser *c, fc_index merge) {
    for (int side = 0; side < 2; side++) {
        const fc_index child = child_of(c, merge, side);
        const void *first = &c->Z[4 * fc_max(child, 0) + 2];
        const void *second = &c->descents[fc_max(child, 0)];
        __builtin_prefetch(child < 0 ? &c->tree->last_cluster[child + c->n] : first);
        __builtin_prefetch(child < 0 ? &c->tree->exit_height[child + c->n] : second);
    }
}

// Duplicates have infinite density, beside which every other row would be a complete outlier.
// So they count as twice as dense as the last rows to leave them: what rounds to one value lies
// within half a step of it. A cluster that ends in duplicates is a leaf.
static void find_lowest_deaths(fc_condensed_tree *tree) {
    for (fc_index k = tree->n_clusters - 1; k >= 0; k--) {
        fc_density_cluster *cluster = &tree->clusters[k];
        if (cluster->death == 0)
            cluster->lowest /= 2;
        if (k > 0) {
            double *above = &tree->clusters[cluster->parent].lowest;
            *above = fc_lesser(cluster->lowest, *above);
        }
    }
}

void fc_condense_tree(fc_job *job, const double *Z, fc_index min_size,
                      fc_condensed_tree *tree) {
    const fc_index n = tree->n;
    const condenser c = {
        Z, n, min_size, tree, FC_NEW(job, uint8_t, n), FC_NEW(job, descent, n)};
    if (fc_failed(job))
        return;
    tree->n_clusters = 0;
    new_cluster(tree, FC_NONE, n, INFINITY);
    if (n < min_size) {
        for (fc_index row = 0; row < n; row++) {
            tree->last_cluster[row] = 0;
            tree->exit_height[row] = INFINITY;
        }
        return;
    }
    for (fc_index merge = 0; merge < n - 1; merge++) {
        if (size_of(&c, merge) >= min_size)
            count_large_parts(&c, merge);
        if (merge % MERGES_PER_POLL == 0 && !fc_proceed(job, 0))
            return;
    }
    c.descents[n - 2] = (descent){.cluster = 0};
    for (fc_index merge = n - 2; merge >= 0; merge--) {
        prefetch_children(&c, fc_max(merge - AHEAD, 0));
        descend(&c, merge, 0);
        descend(&c, merge, 1);
        if (merge % MERGES_PER_POLL == 0 && !fc_proceed(job, 0))
            return;
    }
    find_lowest_deaths(tree);
}

void fc_outlier_scores(const fc_condensed_tree *tree, double *scores) {
    for (fc_index row = 0; row < tree->n; row++) {
        const double height = tree->exit_height[row];
        const double lowest = tree->clusters[tree->last_cluster[row]].lowest;
        scores[row] = height == INFINITY ? 1 : height == 0 ? 0 : 1 - lowest / height;
    }
}
