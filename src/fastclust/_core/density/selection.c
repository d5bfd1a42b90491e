// Excess of mass (Campello, Moulavi and Sander 2013) picks the disjoint clusters of greatest
// total stability. Epsilon (Malzer and Baum 2020) then undoes the splits below a height.
//
// Each step marks clusters. A marked cluster is selected unless it has a marked ancestor.
#include "density/selection.h"

// A parent wins a tie. The margin keeps rounding, and so the order of the rows, out of that.
static const double TIE = 1 - 0x1p-36;

static void mark_leaves(const fc_condensed_tree *tree, bool *is_marked) {
    for (fc_index k = 0; k < tree->n_clusters; k++) {
        is_marked[k] = true;
        if (k > 0)
            is_marked[tree->clusters[k].parent] = false;
    }
}

// `below` starts as zeros, and gets the greatest total stability among each one's descendants.
static void mark_by_excess_of_mass(const fc_condensed_tree *tree, fc_index max_size,
                                   double *below, bool *is_marked) {
    for (fc_index k = tree->n_clusters - 1; k >= 0; k--) {
        const fc_density_cluster *cluster = &tree->clusters[k];
        is_marked[k] = cluster->size <= max_size && cluster->stability >= TIE * below[k];
        if (k > 0)
            below[cluster->parent] += is_marked[k] ? cluster->stability : below[k];
    }
}

static void undo_low_splits(const fc_condensed_tree *tree, double epsilon, bool *is_marked) {
    for (fc_index k = tree->n_clusters - 1; k > 0; k--)
        if (is_marked[k] && tree->clusters[k].birth < epsilon)
            is_marked[tree->clusters[k].parent] = true;
}

// Writes each cluster's selected ancestor, which may be itself, or FC_NONE.
static void find_owners(const fc_condensed_tree *tree, const bool *is_marked, fc_index *owner) {
    for (fc_index k = 0; k < tree->n_clusters; k++) {
        const fc_index above = k > 0 ? owner[tree->clusters[k].parent] : FC_NONE;
        owner[k] = above == FC_NONE && is_marked[k] ? k : above;
    }
}

// The root holds every row, so as in scikit-learn it keeps only those that stay to its end, or
// down to epsilon.
static double limit_of(const fc_condensed_tree *tree, fc_index k, double epsilon) {
    if (k > 0)
        return nextafter(tree->clusters[k].birth, 0);
    return fc_lesser(epsilon > 0 ? epsilon : tree->clusters[0].death, DBL_MAX);
}

fc_index fc_select_clusters(fc_job *job, const fc_condensed_tree *tree,
                            fc_selection_options options, fc_selected *selected,
                            fc_index *labels, double *strengths) {
    const fc_index count = tree->n_clusters;
    bool *is_marked = FC_NEW(job, bool, count);
    double *below = FC_ZEROS(job, double, count);
    double *limit = FC_NEW(job, double, count);
    fc_index *owner = FC_NEW(job, fc_index, count);
    fc_index *label = FC_NEW(job, fc_index, count);
    if (fc_failed(job))
        return 0;
    if (options.takes_leaves)
        mark_leaves(tree, is_marked);
    else
        mark_by_excess_of_mass(tree, options.max_size, below, is_marked);
    undo_low_splits(tree, options.epsilon, is_marked);
    is_marked[0] &= options.allows_root;
    find_owners(tree, is_marked, owner);
    for (fc_index k = 0; k < count; k++) {
        label[k] = FC_NONE;
        limit[k] = limit_of(tree, k, options.epsilon);
    }

    fc_index n_selected = 0;
    for (fc_index row = 0; row < tree->n; row++) {
        const fc_index k = owner[tree->last_cluster[row]];
        const double height = tree->exit_height[row];
        labels[row] = FC_NONE;
        strengths[row] = 0;
        if (k == FC_NONE || height > limit[k])
            continue;
        if (label[k] == FC_NONE) {
            label[k] = n_selected;
            selected[n_selected++] = (fc_selected){k, limit[k]};
        }
        const fc_density_cluster *cluster = &tree->clusters[k];
        const double death = cluster->death > 0 ? cluster->death : cluster->lowest;
        labels[row] = label[k];
        strengths[row] = height <= death ? 1 : death / height;
    }
    return n_selected;
}
