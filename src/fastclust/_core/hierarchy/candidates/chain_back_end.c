// SciPy's nearest-neighbour chain on candidate lists: SciPy's tree, ties included, under
// average, weighted and complete linkage and any metric, with no matrix.
//
// A search finds every cluster that is within rounding of the nearest (refill.c). If there are
// several, their distances are replayed in SciPy's arithmetic, and its tie rule picks one.
//
// Equal rows are one leaf of the forest, but the chain merges them one by one whenever it meets
// them, lowest first. Until it has, the leaf stands for a group: one cluster, and then single
// rows in higher slots.
#include "base/disjoint_sets.h"
#include "hierarchy/candidates/engine.h"
#include "hierarchy/candidates/refill.h"
#include "hierarchy/clusters.h"
#include "hierarchy/replay.h"

typedef struct {
    fc_clusters clusters;
    fc_candidates candidates;
    fc_refiller *refiller;
    fc_replay *replay;
    fc_edge *merges;
    fc_index n_merges;

    // By slot.
    fc_index *root; // in the forest
    fc_index *node; // in the replay
    fc_index *next; // in its group

    fc_index *first; // by root: its slot, or the lowest of its group

    fc_best *tied;
    double tie_work; // nanoseconds, apart from the replays
} back_end;

// Sums cancel if a distance is negative. If it is tiny, they or a share may have underflowed.
static bool has_relative_error(double distance) { return distance == 0 || distance > 0x1p-300; }

static bool has_tiny_value(const double *values, fc_index count) {
    for (fc_index k = 0; k < count; k++)
        if (values[k] != 0 && fabs(values[k]) < 0x1p-150)
            return true;
    return false;
}

// Whether the input is small enough for a distance to be tiny.
static bool has_tiny_input(const fc_source *source) {
    const fc_rows *rows = &source->rows;
    const fc_metric *metric = &source->metric;
    bool is_tiny = metric->weights && has_tiny_value(metric->weights, metric->d);
    for (fc_index i = 0; i < rows->n && !metric->is_packed; i++) {
        if (fc_is_sparse(rows))
            is_tiny |= has_tiny_value(fc_nonzeros(rows, i).values, fc_nonzeros(rows, i).count);
        else
            is_tiny |= has_tiny_value(fc_row(rows, i), rows->d);
    }
    return is_tiny;
}

static void merge(fc_clusters *clusters, fc_index low, fc_index high, double height) {
    back_end *b = (back_end *)clusters;
    b->merges[b->n_merges++] = (fc_edge){low, high, height};
    b->node[high] = fc_replay_merge(b->replay, b->node[low], b->node[high]);
    if (b->root[low] != b->root[high])
        b->root[high] = fc_merge_roots(b->refiller, b->root[low], b->root[high], height);
    b->first[b->root[high]] = high;
    fc_count_row(clusters->job, clusters->n, clusters->n - b->n_merges);
}

// Nothing has been rounded if the distance is a maximum, or 0, or that between two rows.
static fc_best exactly(back_end *b, fc_index slot, fc_best other) {
    const bool are_rows = b->node[slot] == slot && b->node[other.index] == other.index;
    if (b->candidates.forest.method != FC_COMPLETE && other.value > 0 && !are_rows)
        other.value = fc_replay_distance(b->replay, b->node[slot], b->node[other.index]);
    return other;
}

// A group's first slot wins its ties, unless it holds a union whose mean may have been rounded
// up. Then returns its rival, the lowest single row; otherwise FC_NONE.
static fc_index rival_in_group(const back_end *b, fc_index first) {
    const bool rounds = b->candidates.forest.method == FC_AVERAGE && b->node[first] != first;
    return rounds ? b->next[first] : FC_NONE;
}

// Where most clusters tie, as in a simplex, replays could take cubic time. So they may take
// about half as long as the matrix engine would for as many merges. Complete linkage has no
// replays, so it goes on if that engine has no room.
static bool ties_cost_too_much(const back_end *b) {
    const double n = (double)b->clusters.n;
    const double per_merge = n / 4 * (1 + fc_source_cost(b->candidates.forest.source));
    const double allowance = 5e7 + per_merge * (n / 16 + (double)b->n_merges);
    if (b->tie_work + fc_replay_work(b->replay) <= allowance)
        return false;
    return b->candidates.forest.method != FC_COMPLETE || fc_fits(b->clusters.job, 2 * n * n);
}

static fc_best settle_tie(back_end *b, fc_index slot, fc_index preferred, fc_index count) {
    const bool took_refill = count > b->candidates.capacity / 2;
    b->tie_work += (double)(10 * count + (took_refill ? 3 * b->candidates.forest.n_leaves : 0));
    fc_best best = FC_NO_BEST;
    for (fc_index k = 0; k < count; k++) {
        const fc_best first = {b->tied[k].value, b->first[b->tied[k].index]};
        const fc_best row = {first.value, rival_in_group(b, first.index)};
        best = fc_nearer(exactly(b, slot, first), best, preferred);
        if (row.index != FC_NONE)
            best = fc_nearer(exactly(b, slot, row), best, preferred);
        if (ties_cost_too_much(b))
            fc_fail(b->clusters.job, FC_GAVE_UP);
        if (fc_failed(b->clusters.job))
            return FC_NO_BEST;
    }
    return best;
}

static fc_best nearest(fc_clusters *clusters, fc_index slot, fc_index preferred) {
    back_end *b = (back_end *)clusters;
    const fc_index root = b->root[slot];
    const fc_index first = b->first[root];
    if (b->next[first] != FC_NONE)
        return (fc_best){0, slot == first ? b->next[first] : first};

    const fc_index count = fc_nearest_roots(b->refiller, root, b->tied);
    if (count == 0)
        return FC_NO_BEST;
    const fc_best found = {b->tied->value, b->first[b->tied->index]};
    if (!has_relative_error(found.value))
        fc_fail(clusters->job, FC_GAVE_UP);
    if (count == 1 && rival_in_group(b, found.index) == FC_NONE)
        return found;
    return settle_tie(b, slot, preferred, count);
}

// A group must not be at 0 from anything else, which happens under Gower with missing values.
// Breaks up any such, and returns whether there were any.
static bool break_up_groups(const back_end *b, fc_index *first_equal) {
    const fc_candidates *c = &b->candidates;
    if (fc_failed(c->job) || c->forest.n_leaves < 2)
        return false;
    bool has_changed = false;
    bool has_zeros = false; // which hide the least positive distance
    fc_index n_crowded = 0; // rows that will have more ties than their lists can hold
    for (fc_index leaf = 0; leaf < c->forest.n_leaves; leaf++) {
        const double least = fc_least_distance(&c->states[leaf].list);
        if (!has_relative_error(least))
            fc_fail(c->job, FC_GAVE_UP);
        if (least != 0)
            continue;
        has_zeros = true;
        fc_index size = 1;
        for (fc_index row = b->next[b->first[leaf]]; row != FC_NONE; row = b->next[row]) {
            first_equal[row] = row;
            has_changed = true;
            size++;
        }
        n_crowded += size > c->capacity / 2 ? size : 0;
    }
    if (n_crowded > b->clusters.n / 8 || (has_zeros && has_tiny_input(c->forest.source)))
        fc_fail(c->job, FC_GAVE_UP);
    return has_changed && !fc_failed(c->job);
}

// A few duplicates are not worth the risk that the first lists must be filled twice.
static fc_index *find_groups(fc_job *job, const fc_source *source) {
    const fc_index n = source->n;
    fc_index *first_equal = fc_find_coincident_rows(job, source);
    if (!fc_failed(job) && source->metric.geometry == FC_NO_GEOMETRY &&
        fc_count_points(first_equal, n) > n - n / 24)
        return fc_disjoint_sets_new(job, n);
    return first_equal;
}

static void start_lists(back_end *b, const fc_source *source, fc_linkage_options options,
                        const fc_index *first_equal) {
    fc_job *job = b->clusters.job;
    fc_edge *unused = FC_NEW(job, fc_edge, source->n); // the forest's own record of the merges
    b->candidates =
        (fc_candidates){job, .forest = fc_forest_new(job, source, options, first_equal, unused),
                        .index_kind = options.index_kind};
    b->refiller = fc_refiller_new(&b->candidates);
    if (fc_failed(job))
        return;
    const fc_forest *forest = &b->candidates.forest;
    for (fc_index leaf = 0; leaf < forest->n_leaves; leaf++) {
        b->root[forest->rows[leaf]] = leaf;
        b->first[leaf] = FC_NONE;
    }
    for (fc_index row = source->n - 1; row >= 0; row--) {
        const fc_index leaf = b->root[first_equal[row]];
        b->root[row] = leaf;
        b->node[row] = row;
        b->next[row] = b->first[leaf];
        b->first[leaf] = row;
    }
}

void fc_link_candidates_by_chain(fc_job *job, const fc_source *source,
                                 fc_linkage_options options, fc_edge *merges) {
    const fc_index n = source->n;
    back_end b = {
        .clusters = {.job = job, .n = n, .merge = merge, .nearest = nearest},
        .merges = merges,
        .root = FC_NEW(job, fc_index, n),
        .node = FC_NEW(job, fc_index, n),
        .next = FC_NEW(job, fc_index, n),
        .first = FC_NEW(job, fc_index, 2 * n),
        .tied = FC_NEW(job, fc_best, n),
    };
    fc_index *first_equal = find_groups(job, source);
    fc_expect(job, fc_pairs(n)); // the merging
    const void *mark = fc_mark(job);
    do {
        fc_release(job, mark);
        start_lists(&b, source, options, first_equal);
    } while (break_up_groups(&b, first_equal));
    b.replay = fc_replay_with_duplicates(job, source, options, first_equal);
    fc_nn_chain(&b.clusters);
    fc_replay_close_heights(b.replay, merges);
}
