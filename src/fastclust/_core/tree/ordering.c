// Optimal leaf ordering (Bar-Joseph, Gifford and Jaakkola 2001). O(n^3) time on a balanced tree
// and O(n^2) on a chain; the memory of 1 to 1.5 condensed vectors.
//
// Leaves are named by their positions, so that a subtree is a range; the smaller side of each
// merge goes first, so that a lopsided merge works on a few long rows. For leaves u and w,
// cost(u, w) is the length of the best order from u to w of the smallest
// subtree that holds both. With u on its left and w on its right,
//
//     cost(u, w) = min over m, k of cost(u, m) + d(m, k) + cost(k, w),
//
// which is two (min, +) products. Only this merge needs d(u, w), so the cost takes its place.
// The way back finds the m and k that gave each cost, the lowest positions on a tie. It reads a
// distance again only if the merge's shortest one would have been short enough there.
#include "tree/ordering.h"

#include "base/threads.h"
#include "distance/block.h"
#include "distance/pairwise.h"
#include "distance/scan.h"
#include "kernels/min_plus.h"
#include "kernels/reductions.h"
#include "tree/min_plus.h"

enum { BAND = 32 }; // leaves whose stored distances are entered by one task

typedef struct {
    fc_job *job;
    const fc_tree *tree;
    const fc_source *source;
    fc_index *starts, *leaves; // each node's first position, and the leaf at each position
    fc_index *offsets;         // of each leaf's row of costs
    fc_grid costs;
    double *shortest; // by merge: the least distance between its two sides
    int workers;

    double *lengths; // by position, of paths that end there
    double *line;
    fc_block block;
} ordering;

static fc_range span_of(const ordering *o, fc_index node) {
    return (fc_range){o->starts[node], o->starts[node] + o->tree->sizes[node]};
}

static fc_range half_of(const ordering *o, fc_index node, int side) {
    fc_index k = node - o->tree->n;
    return span_of(o, k < 0 ? node : o->tree->children[2 * k + side]);
}

// Half of a row's distances land in a column. In leaf order, the next rows fill the same cache
// lines.
static void enter_band(void *context, fc_index task, int worker) {
    (void)worker;
    const ordering *o = context;
    const fc_source source = *o->source;
    const fc_range band = fc_chunk(task, BAND, source.n);
    const fc_index *starts = o->starts, *offsets = o->offsets; // which rise together
    double *costs = o->costs.values;
    for (fc_index own = band.begin; own < band.end; own++) {
        const fc_index i = o->leaves[own], from = fc_stored_row(&source, i),
                       offset = offsets[i];
#pragma GCC unroll 4
        for (fc_index j = i + 1; j < source.n; j++) {
            double *to = costs + (fc_min(offset, offsets[j]) + fc_max(own, starts[j]));

            *to = fc_stored_at(&source, from + j);
        }
    }
}

static void enter_distances(ordering *o) {
    const fc_index n = o->tree->n, d = o->source->metric.d;
    if (o->source->stored) {
        fc_parallel(o->job, o->workers, fc_chunks(n, BAND), enter_band, o);
        return;
    }
    double *rows = FC_NEW(o->job, double, (n * d));
    if (!rows)
        return;
    for (fc_index p = 0; p < n; p++)
        memcpy(rows + p * d, fc_row(&o->source->rows, o->leaves[p]), (size_t)d * sizeof *rows);
    fc_source sorted = *o->source;
    sorted.rows = fc_dense_rows(rows, sorted.n, d);
    fc_pdist(o->job, &sorted, o->costs.values, false);
}

// The least distance that a merge spans. Fails the job unless sums of n of them are finite.
static double survey_merge(const ordering *o, fc_index node) {
    const fc_range left = half_of(o, node, 0), right = half_of(o, node, 1);
    double least = INFINITY;
    for (fc_index u = left.begin; u < left.end && (u % 64 || fc_proceed(o->job, 0)); u++) {
        fc_extent row =
            fc_reductions()->extent(fc_cell(&o->costs, u, right.begin), fc_length(right));
        if (!row.finite || !isfinite(fc_largest(row) * (double)o->tree->n)) {
            fc_validate(o->job, o->source, false, NULL);
            fc_fail(o->job, FC_NOT_FINITE);
            break;
        }
        least = fc_lesser(row.low, least);
    }
    return least;
}

static void copy_block(const fc_grid *from, const fc_grid *to, fc_range rows,
                       fc_range columns) {
    for (fc_index i = rows.begin; i < rows.end; i++)
        memcpy(fc_cell(to, i, columns.begin), fc_cell(from, i, columns.begin),
               (size_t)fc_length(columns) * sizeof(double));
}

static void extend_costs(ordering *o, fc_index a, fc_index b, double *scratch, double *space) {
    const fc_index n = o->tree->n;
    const fc_range left = span_of(o, a), right = span_of(o, b);
    const fc_grid *costs = &o->costs;
    // From u through the left subtree and one step on, to k.
    const fc_grid across = {scratch, n, fc_length(right), left.begin, right.begin};
    if (a < n)
        copy_block(costs, &across, left, right);
    for (int side = 0; side < 2 && a >= n; side++) {
        fc_product p = {
            costs, costs, &across, half_of(o, a, side), right, half_of(o, a, !side)};
        fc_multiply(o->job, p, o->workers, space);
    }
    if (b < n)
        copy_block(&across, costs, left, right);
    for (int side = 0; side < 2 && b >= n; side++) {
        fc_product p = {&across, costs, costs, left, half_of(o, b, side), half_of(o, b, !side)};
        fc_multiply(o->job, p, o->workers, space);
    }
}

// The pairs that a node's merge joins.
static fc_index pairs_at(const ordering *o, fc_index node) {
    return node < o->tree->n ? 0
                             : fc_length(half_of(o, node, 0)) * fc_length(half_of(o, node, 1));
}

// The root's own costs are never needed, which saves most of the work on a balanced tree.
static void find_costs(ordering *o) {
    const fc_tree *tree = o->tree;
    fc_index largest = 0, work = 0;
    for (fc_index at = 0; at < 2 * (tree->n - 2); at++) {
        largest = fc_max(largest, pairs_at(o, tree->n + at / 2));
        work += 2 * pairs_at(o, tree->children[at]) * tree->sizes[tree->children[at ^ 1]];
    }
    o->workers = fc_start_workers(o->job, (double)work / 32 + (double)fc_pairs(tree->n) *
                                                                  fc_source_cost(o->source));
    double *scratch = FC_NEW(o->job, double, largest);
    double *space = FC_NEW(o->job, double, o->workers *fc_product_space(tree->n));
    fc_expect(o->job, work);

    enter_distances(o);
    for (fc_index k = 0; k < tree->n - 1 && fc_proceed(o->job, 0); k++) {
        o->shortest[k] = survey_merge(o, tree->n + k);
        if (k < tree->n - 2 && !fc_failed(o->job))
            extend_costs(o, tree->children[2 * k], tree->children[2 * k + 1], scratch, space);
    }
}

// A path through a subtree, as the positions of its ends: towards its sibling, and away.
typedef struct {
    fc_index inner, outer;
} path;

// Notes the best path through a node from each of its leaves.
static void list_free_paths(ordering *o, fc_index node) {
    fc_range span = span_of(o, node), left = half_of(o, node, 0), right = half_of(o, node, 1);
    for (fc_index m = span.begin; m < span.end; m++)
        o->lengths[m] = node < o->tree->n ? 0 : INFINITY;
    for (fc_index u = left.begin; node >= o->tree->n && u < left.end; u++) {
        const double *cost = fc_cell(&o->costs, u, right.begin);
        o->lengths[u] = fc_reductions()->extent(cost, fc_length(right)).low;
        fc_min_plus()->lower_row(0, cost, fc_length(right), o->lengths + right.begin);
        if (u % 64 == 63 && !fc_proceed(o->job, 0))
            return;
    }
}

// The leaves at which a path through the node can end, if it starts at `end`.
static fc_range ends_from(const ordering *o, fc_index node, fc_index end) {
    return half_of(o, node, end < half_of(o, node, 0).end);
}

// The lengths of those paths.
static const double *lengths_from(ordering *o, fc_index end, fc_range ends) {
    if (end < ends.begin)
        return fc_cell(&o->costs, end, ends.begin);
    for (fc_index m = ends.begin; m < ends.end; m++)
        o->lengths[m] = m == end ? 0 : *fc_cell(&o->costs, m, end);
    return o->lengths + ends.begin;
}

static path best_path_from(ordering *o, fc_index node, fc_index inner) {
    const fc_range ends = ends_from(o, node, inner);
    const double *lengths = lengths_from(o, inner, ends);
    return (path){inner, ends.begin + fc_reductions()->least(lengths, fc_length(ends)).index};
}

// The root's distances are still in place, and its outer ends are free.
static void join_root(ordering *o, const fc_index children[2], path paths[2]) {
    const fc_range left = span_of(o, children[0]), right = span_of(o, children[1]);
    list_free_paths(o, children[0]), list_free_paths(o, children[1]);
    const double *onward = o->lengths + right.begin;
    fc_best best = {INFINITY, left.begin};
    for (fc_index m = left.begin; m < left.end && (m % 64 || fc_proceed(o->job, 0)); m++) {
        const double *distances = fc_cell(&o->costs, m, right.begin);
        double rest = fc_min_plus()->least_sum(distances, onward, fc_length(right));
        best = fc_better((fc_best){o->lengths[m] + rest, m}, best);
    }
    fc_best next = {INFINITY, right.begin};
    for (fc_index k = right.begin; k < right.end; k++)
        next =
            fc_better((fc_best){*fc_cell(&o->costs, best.index, k) + o->lengths[k], k}, next);
    paths[0] = best_path_from(o, children[0], best.index);
    paths[1] = best_path_from(o, children[1], next.index);
}

// Given the outer ends of a merge's two paths, finds the inner ends.
static void join(ordering *o, fc_index merge, path paths[2]) {
    const fc_index n = o->tree->n, *children = o->tree->children + 2 * merge;
    const fc_range left = ends_from(o, children[0], paths[0].outer);
    const fc_range right = ends_from(o, children[1], paths[1].outer);
    const double *before = lengths_from(o, paths[0].outer, left);
    const double *after = lengths_from(o, paths[1].outer, right);
    const double goal = *fc_cell(&o->costs, paths[0].outer, paths[1].outer);
    const double shortest = o->shortest[merge];

    // Sums are in the order of the way up, so these bounds hold to the last bit.
    const double lead = fc_reductions()->extent(before, fc_length(left)).low + shortest;
    const double tail = fc_reductions()->extent(after, fc_length(right)).low;
    const fc_index width = fc_block_width(o->source);
    fc_best best = {INFINITY, left.begin * n + right.begin};
    fc_range rows = left; // those that may still win
    for (fc_index k = right.begin; k < right.end && fc_length(rows) > 0;) {
        fc_index count = 0, *ids = o->block.ids;
        for (; k < right.end && count < width; k++) {
            ids[count] = o->leaves[k];
            count += lead + after[k - right.begin] <= goal;
        }
        fc_block_pack(&o->block, count);
        for (fc_index m = rows.begin; m < rows.end && count > 0; m++) {
            if (before[m - left.begin] + shortest + tail > goal)
                continue;
            fc_block_read(&o->block, (fc_range){o->leaves[m], o->leaves[m] + 1}, o->line, 0);
            for (fc_index c = 0; c < count; c++)
                o->line[c] = before[m - left.begin] + o->line[c] +
                             after[o->starts[ids[c]] - right.begin];
            fc_best found = fc_reductions()->least(o->line, count);
            if (found.index != FC_NONE)
                best = fc_better((fc_best){found.value, m * n + o->starts[ids[found.index]]},
                                 best);
            rows.end = found.value <= goal ? m : rows.end;
            if (!fc_proceed(o->job, 0))
                return;
        }
    }
    paths[0].inner = best.index / n, paths[1].inner = best.index % n;
}

// Toggles `flipped` where a merge's second child comes first on the best path.
static void trace_back(ordering *o, bool *flipped) {
    const fc_index n = o->tree->n, width = fc_block_width(o->source);
    fc_index *firsts = FC_NEW(o->job, fc_index, 2 * n),
             *lasts = FC_NEW(o->job, fc_index, 2 * n);
    o->lengths = FC_NEW(o->job, double, n), o->line = FC_NEW(o->job, double, width);
    o->block = fc_block_new(o->job, o->source, width);
    for (fc_index k = n - 2; k >= 0 && !fc_failed(o->job); k--) {
        const fc_index *children = o->tree->children + 2 * k;
        const bool flip = k == n - 2 ? flipped[k] : firsts[n + k] > lasts[n + k];
        path paths[2] = {{0}};
        if (k == n - 2) {
            join_root(o, children, paths);
        } else {
            paths[flip].outer = firsts[n + k], paths[!flip].outer = lasts[n + k];
            join(o, k, paths);
        }
        flipped[k] ^= flip;
        firsts[children[flip]] = paths[flip].outer, lasts[children[flip]] = paths[flip].inner;
        firsts[children[!flip]] = paths[!flip].inner,
        lasts[children[!flip]] = paths[!flip].outer;
    }
}

void fc_order_leaves(fc_job *job, const fc_tree *tree, const fc_source *source, bool *flipped) {
    const fc_index n = tree->n;
    fc_tree sorted = {n, FC_NEW(job, fc_index, 2 * n - 2), tree->sizes, tree->heights};
    ordering o = {.job = job, .tree = &sorted, .source = source};
    o.starts = FC_NEW(job, fc_index, 2 * n - 1), o.leaves = FC_NEW(job, fc_index, n);
    o.offsets = FC_NEW(job, fc_index, n), o.shortest = FC_NEW(job, double, n);
    o.costs = (fc_grid){.values = FC_NEW(job, double, fc_pairs(n)), .n = n};
    if (fc_failed(job))
        return;
    for (fc_index k = 0; k < n - 1; k++) {
        const fc_index *pair = tree->children + 2 * k;
        bool flip = flipped[k] = tree->sizes[pair[1]] < tree->sizes[pair[0]];
        sorted.children[2 * k] = pair[flip], sorted.children[2 * k + 1] = pair[!flip];
    }
    fc_tree_starts(&sorted, NULL, o.starts);
    for (fc_index i = 0; i < n; i++)
        o.leaves[o.starts[i]] = i, o.offsets[i] = fc_condensed_row(n, o.starts[i]);
    find_costs(&o);
    trace_back(&o, flipped);
}
