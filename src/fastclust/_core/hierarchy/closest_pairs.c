// Always merging the closest pair: Muellner's generic algorithm (arXiv:1109.2378), for
// centroid, median and users' rules, under which a merge can bring clusters closer. Typically
// O(n^2) time.
//
// Each cluster keeps a guess at its nearest higher slot, and a lower bound on that distance in
// a heap. A guess is checked only when it reaches the top. Ties follow the heap, which is
// updated in SciPy's order.
#include "base/disjoint_sets.h"
#include "base/heap.h"
#include "hierarchy/table.h"

typedef struct {
    fc_table *table;
    fc_heap heap;
    double *bounds;
    double *by_column; // the same bounds, as of this epoch
    fc_index epoch;
    fc_index *guesses;
    fc_index *successor; // the slot into which a dead one has merged
} candidates;

static void propose(candidates *c, fc_index slot, fc_best neighbour) {
    c->guesses[slot] = neighbour.index, c->bounds[slot] = neighbour.value;
    c->by_column[fc_column(c->table, slot)] = neighbour.value;
    fc_heap_update(&c->heap, slot, neighbour.value);
}

static bool search(candidates *c, fc_index slot) {
    fc_best nearest = fc_table_nearest(c->table, slot, true, FC_NONE);
    if (nearest.index != FC_NONE)
        propose(c, slot, nearest);
    return !fc_failed(c->table->job);
}

static bool is_exact(const candidates *c, fc_index slot, fc_index guess) {
    const fc_cluster *clusters = c->table->clusters;
    return (!clusters[slot].row && !clusters[guess].row) ||
           fc_between(c->table, slot, guess) == c->bounds[slot];
}

// The new union in `slot` may undercut the bounds of the slots below it.
static void lower_bounds(candidates *c, fc_index slot) {
    fc_table *t = c->table;
    for (fc_index column = 0; c->epoch != t->epoch && column < t->width; column++)
        c->by_column[column] = c->bounds[t->slots[column]];
    c->epoch = t->epoch;
    const double *row = fc_table_row(t, slot);
    const fc_index end = row ? fc_column(t, slot) : 0;
    for (fc_index at = 0;
         (at += fc_reductions()->run_not_below(row + at, c->by_column + at, end - at)) < end;
         at++)
        propose(c, t->slots[at], (fc_best){row[at], slot});
}

void fc_closest_pairs(fc_table *table) {
    fc_job *job = table->job;
    const fc_index n = table->n;
    candidates c = {table,
                    .bounds = FC_NEW(job, double, n),
                    .by_column = FC_NEW(job, double, n),
                    .epoch = FC_NONE,
                    .guesses = FC_NEW(job, fc_index, n),
                    .successor = fc_disjoint_sets_new(job, n)};
    fc_best *nearest = FC_NEW(job, fc_best, n);
    // A survey is the quickest first search, unless the table alters what it would find.
    const fc_linkage_options options = table->options;
    if (!table->square)
        fc_table_survey(table, nearest);
    for (fc_index i = 0; i < n - 1 && !fc_failed(job); i++) {
        if (table->square || options.ward_start || (options.squared && nearest[i].value < 0)) {
            nearest[i] = fc_table_nearest(table, i, true, FC_NONE);
            fc_count_row(job, n, 0);
        }
        c.bounds[i] = nearest[i].value, c.guesses[i] = nearest[i].index;
    }
    if (!fc_failed(job))
        c.bounds[n - 1] = -INFINITY; // it has no higher slot
    c.heap = fc_heap_new(job, c.bounds, n - 1);

    for (fc_index searches = 0; table->n_merges < n - 1 && !fc_failed(job);) {
        fc_index a = c.heap.entries[0].index, b = fc_find_root(c.successor, c.guesses[a]);
        if (!is_exact(&c, a, b)) {
            if (search(&c, a) && ++searches % 16 == 0)
                fc_proceed(job, 0);
            continue;
        }
        fc_heap_pop(&c.heap);
        c.successor[a] = b, c.by_column[fc_column(table, a)] = -INFINITY;
        if (!fc_table_merge(table, a, b, c.bounds[a]))
            return;
        c.bounds[a] = -INFINITY;
        lower_bounds(&c, b);
        if (b < n - 1)
            search(&c, b);
    }
}
