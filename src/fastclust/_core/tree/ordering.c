// Optimal leaf ordering (Bar-Joseph, Gifford and Jaakkola 2001). O(n^3) time on a balanced tree
// and O(n^2) on a chain; the memory of 1 to 1.5 condensed vectors.
//
// path_costs.h finds the length of the best path between any two leaves. This file traces the
// best of all back from the root: at each merge it knows the path's outer ends u and w, and
// finds the inner ends m and k that gave cost(u, w). Ties go to the lowest positions.
#include "tree/ordering.h"

#include "distance/block.h"
#include "kernels/min_plus.h"
#include "kernels/reductions.h"
#include "tree/path_costs.h"

typedef struct {
    fc_job *job;
    const fc_path_costs *table;
    double *lengths; // by position, of paths that end there
    fc_index block_width;
    fc_block block; // some of the leaves that may be k
    double *totals; // one for each of those
} traceback;

// A path through a subtree, as the positions of its ends: towards its sibling, and away.
typedef struct {
    fc_index inner, outer;
} path;

// The leaves at which a path through the node can end, if it starts at `start`.
static fc_range ends_from(const traceback *t, fc_index node, fc_index start) {
    const bool starts_on_left = start < fc_side_of(t->table, node, 0).end;
    return fc_side_of(t->table, node, starts_on_left ? 1 : 0);
}

// The lengths of those paths: a row of the table, or a copy of a column.
static const double *lengths_from(traceback *t, fc_index start, fc_range ends) {
    if (start < ends.begin)
        return fc_symmetric_at(&t->table->costs, start, ends.begin);
    for (fc_index end = ends.begin; end < ends.end; end++)
        t->lengths[end] = end == start ? 0 : *fc_symmetric_at(&t->table->costs, end, start);
    return t->lengths + ends.begin;
}

static path best_path_from(traceback *t, fc_index node, fc_index inner) {
    const fc_range ends = ends_from(t, node, inner);
    const fc_best best = fc_reductions()->least(lengths_from(t, inner, ends), fc_length(ends));
    return (path){.inner = inner, .outer = ends.begin + best.index};
}

// Sets `lengths`, for each leaf of a node, to that of its best path through the node.
static void measure_best_paths(traceback *t, fc_index node) {
    const fc_range left = fc_side_of(t->table, node, 0);
    const fc_range right = fc_side_of(t->table, node, 1);
    if (node < t->table->tree->n) {
        t->lengths[left.begin] = 0;
        return;
    }
    for (fc_index w = right.begin; w < right.end; w++)
        t->lengths[w] = INFINITY;
    for (fc_index u = left.begin; u < left.end; u++) {
        const double *costs = fc_symmetric_at(&t->table->costs, u, right.begin);
        t->lengths[u] = fc_reductions()->extent(costs, fc_length(right)).low;
        fc_min_plus()->update_row(0, costs, fc_length(right), t->lengths + right.begin);
        if (u % 64 == 63 && !fc_proceed(t->job, 0))
            return;
    }
}

// At the root the outer ends are free, and the table still holds the distances.
static void trace_root(traceback *t, const fc_index children[2], path paths[2]) {
    const fc_symmetric *distances = &t->table->costs;
    const fc_range left = fc_positions_of(t->table, children[0]);
    const fc_range right = fc_positions_of(t->table, children[1]);
    measure_best_paths(t, children[0]);
    measure_best_paths(t, children[1]);
    if (fc_failed(t->job))
        return;

    fc_best best_m = {INFINITY, left.begin};
    for (fc_index m = left.begin; m < left.end; m++) {
        const double onward =
            fc_min_plus()->least_sum(fc_symmetric_at(distances, m, right.begin),
                                     t->lengths + right.begin, fc_length(right));
        best_m = fc_better((fc_best){t->lengths[m] + onward, m}, best_m);
        if (m % 64 == 63 && !fc_proceed(t->job, 0))
            return;
    }
    fc_best best_k = {INFINITY, right.begin};
    for (fc_index k = right.begin; k < right.end; k++) {
        const double onward = *fc_symmetric_at(distances, best_m.index, k) + t->lengths[k];
        best_k = fc_better((fc_best){onward, k}, best_k);
    }
    paths[0] = best_path_from(t, children[0], best_m.index);
    paths[1] = best_path_from(t, children[1], best_k.index);
}

// The leaves that may be the inner end of one side's path, and the path's length if they are.
typedef struct {
    fc_range positions;
    const double *lengths; // from the first of them on
    double least;
} inner_ends;

static inner_ends inner_ends_of(traceback *t, fc_index node, fc_index outer) {
    const fc_range positions = ends_from(t, node, outer);
    const double *lengths = lengths_from(t, outer, positions);
    const double least = fc_reductions()->extent(lengths, fc_length(positions)).low;
    return (inner_ends){positions, lengths, least};
}

// The shortest whole path that steps from position m, reached at length `so_far`, to one of the
// block's leaves. Its index is that leaf's position.
static fc_best best_step(traceback *t, fc_index m, double so_far, inner_ends right) {
    const fc_index row = t->table->leaves[m];
    const fc_index *positions = t->table->starts;
    const fc_index *ids = t->block.ids;
    fc_block_read(&t->block, (fc_range){row, row + 1}, t->totals, 0);
    for (fc_index c = 0; c < t->block.count; c++)
        t->totals[c] =
            so_far + t->totals[c] + right.lengths[positions[ids[c]] - right.positions.begin];
    fc_best best = fc_reductions()->least(t->totals, t->block.count);
    if (best.index != FC_NONE)
        best.index = positions[ids[best.index]];
    return best;
}

// Given the outer ends of a merge's two paths, finds the inner ends. Costs have replaced the
// distances, so those are read again, but only where the merge's shortest one would be short
// enough. The bounds add their terms in the order that the table did, so they hold to the bit.
static void trace_merge(traceback *t, fc_index merge, path paths[2]) {
    const fc_path_costs *table = t->table;
    const fc_index n = table->tree->n;
    const fc_index *children = table->tree->children + 2 * merge;
    const inner_ends left = inner_ends_of(t, children[0], paths[0].outer);
    const inner_ends right = inner_ends_of(t, children[1], paths[1].outer);
    const double cost = *fc_symmetric_at(&table->costs, paths[0].outer, paths[1].outer);
    const double shortest = table->shortest[merge];

    fc_best best = {INFINITY, left.positions.begin * n + right.positions.begin}; // m * n + k
    fc_range ms = left.positions; // once an m attains the cost, only lower ones can still win
    fc_index k = right.positions.begin;
    while (k < right.positions.end && fc_length(ms) > 0) {
        fc_index count = 0;
        for (; k < right.positions.end && count < t->block_width; k++) {
            t->block.ids[count] = table->leaves[k]; // kept only if counted
            count += left.least + shortest + right.lengths[k - right.positions.begin] <= cost;
        }
        fc_block_pack(&t->block, count);
        for (fc_index m = ms.begin; m < ms.end && count > 0; m++) {
            const double so_far = left.lengths[m - ms.begin];
            if (so_far + shortest + right.least > cost)
                continue;
            const fc_best step = best_step(t, m, so_far, right);
            if (step.index != FC_NONE)
                best = fc_better((fc_best){step.value, m * n + step.index}, best);
            if (step.value <= cost)
                ms.end = m;
            if (!fc_proceed(t->job, 0))
                return;
        }
    }
    paths[0].inner = best.index / n;
    paths[1].inner = best.index % n;
}

// The ends of the best path's stretch through a node, in the order in which it meets them.
typedef struct {
    fc_index first, last;
} path_ends;

// Toggles `flipped` where a merge's second child comes first on the best path.
static void trace_back(fc_job *job, const fc_path_costs *table, const fc_source *source,
                       bool *flipped) {
    const fc_index n = source->n, root = n - 2;
    const fc_index width = fc_block_width(source);
    traceback t = {
        .job = job,
        .table = table,
        .lengths = FC_NEW(job, double, n),
        .block_width = width,
        .block = fc_block_new(job, source, width),
        .totals = FC_NEW(job, double, width),
    };
    path_ends *ends = FC_NEW(job, path_ends, 2 * n - 1);
    for (fc_index k = root; k >= 0 && !fc_failed(job); k--) {
        const fc_index *children = table->tree->children + 2 * k;
        // The child that the path enters first. At the root, that is the caller's first child.
        const bool entered = k == root ? flipped[k] : ends[n + k].first > ends[n + k].last;
        path paths[2] = {{0}};
        if (k == root) {
            trace_root(&t, children, paths);
        } else {
            paths[entered].outer = ends[n + k].first;
            paths[!entered].outer = ends[n + k].last;
            trace_merge(&t, k, paths);
        }
        flipped[k] ^= entered;
        ends[children[entered]] = (path_ends){paths[entered].outer, paths[entered].inner};
        ends[children[!entered]] = (path_ends){paths[!entered].inner, paths[!entered].outer};
    }
}

void fc_order_leaves(fc_job *job, const fc_tree *tree, const fc_source *source, bool *flipped) {
    // With the smaller side of each merge first, a lopsided merge works on a few long rows.
    fc_tree sorted = *tree;
    sorted.children = FC_NEW(job, fc_index, 2 * tree->n - 2);
    if (fc_failed(job))
        return;
    for (fc_index k = 0; k < tree->n - 1; k++) {
        const fc_index *children = tree->children + 2 * k;
        flipped[k] = tree->sizes[children[1]] < tree->sizes[children[0]];
        sorted.children[2 * k] = children[flipped[k]];
        sorted.children[2 * k + 1] = children[!flipped[k]];
    }
    const fc_path_costs table = fc_find_path_costs(job, &sorted, source);
    trace_back(job, &table, source, flipped);
}
