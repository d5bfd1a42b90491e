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
// On the way back from the root, ties go to the lowest positions.
#include "tree/ordering.h"

#include "base/team.h"
#include "distance/block.h"
#include "distance/scan.h"
#include "kernels/rows.h"
#include "tree/min_plus.h"

// Where the paths through two sibling subtrees meet: at positions best.index / n and % n.
typedef struct {
    _Alignas(64) fc_best best;
    fc_block block;
    double *line;
} seam_search;

typedef struct {
    fc_job *job;
    const fc_tree *tree;
    const fc_source *source;
    fc_index *starts, *leaves; // each node's first position, and the leaf at each position
    fc_grid costs;
    int workers;
    _Atomic bool suspect;

    // On the way back: for each leaf that could end a subtree's path at the seam, the length of
    // that path and its other end.
    fc_range few, many;
    bool at_root;
    double *lengths;
    fc_index *far_ends;
    seam_search *searches;
} ordering;

static fc_range span_of(const ordering *o, fc_index node) {
    return (fc_range){o->starts[node], o->starts[node] + o->tree->sizes[node]};
}

static fc_range half_of(const ordering *o, fc_index node, int side) {
    fc_index k = node - o->tree->n;
    return span_of(o, k < 0 ? node : o->tree->children[2 * k + side]);
}

static void enter_distances(void *context, int worker, fc_index row, fc_range columns,
                            const double *values) {
    (void)worker;
    ordering *o = context;
    const fc_grid costs = {.values = o->costs.values, .n = o->costs.n};
    fc_extent extent = fc_rows()->extent(values, fc_length(columns));
    if (!extent.finite || !isfinite(fc_greater(extent.high, -extent.low) * (double)costs.n))
        o->suspect = true;
    for (fc_index j = columns.begin, own = o->starts[row]; j < columns.end; j++)
        *fc_cell(&costs, own, o->starts[j]) = values[j - columns.begin];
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
    o->workers = fc_hire(o->job, (double)work / 32 +
                                     (double)fc_pairs(tree->n) * fc_source_cost(o->source));
    double *scratch = FC_NEW(o->job, double, largest);
    double *space = FC_NEW(o->job, double, o->workers *fc_product_space(tree->n));
    fc_expect(o->job, work);

    fc_scan(o->job, o->source, o->workers, enter_distances, o);
    if (o->suspect) {
        fc_survey(o->job, o->source, false, NULL);
        fc_fail(o->job, FC_NOT_FINITE);
    }
    for (fc_index k = 0; k < tree->n - 2 && fc_proceed(o->job, 0); k++)
        extend_costs(o, tree->children[2 * k], tree->children[2 * k + 1], scratch, space);
}

// Returns the leaves at which a path through the node can end if it starts at `end`, or
// anywhere if that is FC_NONE, and notes the best path to each.
static fc_range list_paths(ordering *o, fc_index node, fc_index end) {
    fc_range span = span_of(o, node), left = half_of(o, node, 0), right = half_of(o, node, 1);
    if (node < o->tree->n) {
        o->lengths[span.begin] = 0, o->far_ends[span.begin] = span.begin;
        return span;
    }
    if (end != FC_NONE) {
        fc_range ends = end < left.end ? right : left;
        for (fc_index m = ends.begin; m < ends.end; m++)
            o->lengths[m] = *fc_cell(&o->costs, end, m), o->far_ends[m] = end;
        return ends;
    }
    for (fc_index m = span.begin; m < span.end; m++)
        o->lengths[m] = INFINITY, o->far_ends[m] = m < left.end ? right.begin : left.begin;
    for (fc_index u = left.begin; u < left.end && fc_proceed(o->job, 0); u++) {
        const double *cost = fc_cell(&o->costs, u, right.begin);
        for (fc_index w = right.begin; w < right.end; w++, cost++) {
            if (*cost < o->lengths[u])
                o->lengths[u] = *cost, o->far_ends[u] = w;
            if (*cost < o->lengths[w])
                o->lengths[w] = *cost, o->far_ends[w] = u;
        }
    }
    return span;
}

// The distances from position m to the block's leaves, which start at position `first`. Only
// the root's have not been overwritten.
static const double *read_again(const ordering *o, seam_search *s, fc_index m, fc_index first) {
    if (o->at_root)
        return fc_cell(&o->costs, m, first);
    const fc_source source = *o->source;
    const fc_index row = o->leaves[m], *ids = s->block.ids, count = s->block.count;
    if (!source.stored)
        fc_block_read(&s->block, (fc_range){row, row + 1}, s->line, 0);
    else // scattered, so keep many loads in flight
        for (fc_index c = 0; c < count; c++)
            s->line[c] = fc_stored(&source, row, ids[c]);
    return s->line;
}

static void search_seam(void *context, fc_index task, int worker) {
    const ordering *o = context;
    seam_search *s = &o->searches[worker];
    fc_range part = fc_chunk(task, fc_block_width(o->source), fc_length(o->many));
    fc_index first = o->many.begin + part.begin, count = fc_length(part);
    memcpy(s->block.ids, o->leaves + first, (size_t)count * sizeof(fc_index));
    fc_block_pack(&s->block, count);
    for (fc_index m = o->few.begin; m < o->few.end; m++) {
        const double *distances = read_again(o, s, m, first);
        for (fc_index c = 0; c < count; c++)
            s->line[c] = o->lengths[m] + distances[c] + o->lengths[first + c];
        fc_best k = fc_rows()->least(s->line, count);
        if (k.index != FC_NONE)
            s->best = fc_better((fc_best){k.value, m * o->tree->n + first + k.index}, s->best);
        if (m % 256 == 255 && !fc_proceed(o->job, worker))
            return;
    }
}

// Chooses the leaves, one from each range, at which the two paths are best joined.
static void find_seam(ordering *o, const fc_range ends[2], fc_index seam[2]) {
    const fc_index n = o->tree->n;
    bool shorter =
        o->at_root ? ends[1].begin < ends[0].begin : fc_length(ends[1]) < fc_length(ends[0]);
    o->few = ends[shorter], o->many = ends[!shorter];
    fc_best best = {INFINITY, o->few.begin * n + o->many.begin};
    fc_index tasks = fc_chunks(fc_length(o->many), fc_block_width(o->source));
    int workers = tasks == 1 ? 1 : o->workers;
    for (int w = 0; w < workers; w++)
        o->searches[w].best = best;
    fc_parallel(o->job, workers, tasks, search_seam, o);
    for (int w = 0; w < workers; w++)
        best = fc_better(o->searches[w].best, best);
    seam[shorter] = best.index / n, seam[!shorter] = best.index % n;
}

// Toggles `flipped` where a merge's second child comes first on the best path.
static void trace_back(ordering *o, bool *flipped) {
    const fc_index n = o->tree->n, width = fc_block_width(o->source);
    fc_index *firsts = FC_NEW(o->job, fc_index, 2 * n),
             *lasts = FC_NEW(o->job, fc_index, 2 * n);
    o->lengths = FC_NEW(o->job, double, n), o->far_ends = FC_NEW(o->job, fc_index, n);
    o->searches = FC_NEW(o->job, seam_search, o->workers);
    for (int w = 0; w < o->workers && !fc_failed(o->job); w++) {
        o->searches[w].block = fc_block_new(o->job, o->source, width);
        o->searches[w].line = FC_NEW(o->job, double, width);
    }
    if (fc_failed(o->job))
        return;
    firsts[2 * n - 2] = lasts[2 * n - 2] = FC_NONE;
    for (fc_index k = n - 2; k >= 0 && fc_proceed(o->job, 0); k--) {
        o->at_root = k == n - 2;
        bool flip = o->at_root ? flipped[k] : firsts[n + k] >= half_of(o, n + k, 0).end;
        flipped[k] ^= flip;
        fc_index a = o->tree->children[2 * k + flip], b = o->tree->children[2 * k + !flip];
        fc_range ends[2] = {list_paths(o, a, firsts[n + k]), list_paths(o, b, lasts[n + k])};
        fc_index seam[2];
        find_seam(o, ends, seam);
        lasts[a] = seam[0], firsts[a] = o->far_ends[seam[0]];
        firsts[b] = seam[1], lasts[b] = o->far_ends[seam[1]];
    }
}

void fc_order_leaves(fc_job *job, const fc_tree *tree, const fc_source *source, bool *flipped) {
    const fc_index n = tree->n;
    fc_tree sorted = {n, FC_NEW(job, fc_index, 2 * n - 2), tree->sizes, tree->heights};
    ordering o = {.job = job, .tree = &sorted, .source = source};
    o.starts = FC_NEW(job, fc_index, 2 * n - 1), o.leaves = FC_NEW(job, fc_index, n);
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
        o.leaves[o.starts[i]] = i;
    find_costs(&o);
    trace_back(&o, flipped);
}
