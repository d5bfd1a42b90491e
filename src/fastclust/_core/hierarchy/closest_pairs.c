// Always merging the closest pair: Muellner's generic algorithm (arXiv:1109.2378), for
// centroid, median and users' rules, under which a merge can bring clusters closer. Typically
// O(n^2) time.
//
// Each cluster keeps a guess at its nearest higher slot, and a lower bound on that distance in
// a heap. A guess is checked only when it reaches the top. Ties follow the heap, which is
// updated in SciPy's order.
#include "base/forest.h"
#include "base/heap.h"
#include "distance/scan.h"
#include "hierarchy/table.h"

typedef struct {
    fc_table *table;
    fc_heap heap;
    double *bounds;
    fc_index *guesses;
    fc_index *successor; // the slot into which a dead one has merged
} candidates;

static void propose(candidates *c, fc_index slot, fc_best neighbour) {
    c->guesses[slot] = neighbour.index, c->bounds[slot] = neighbour.value;
    fc_heap_update(&c->heap, slot, neighbour.value);
}

static bool search(candidates *c, fc_index slot) {
    const fc_view *view = fc_table_view(c->table, slot, fc_column(c->table, slot) + 1);
    if (view)
        propose(c, slot, fc_view_nearest(c->table, view));
    return !fc_failed(c->table->job);
}

static bool is_exact(const candidates *c, fc_index slot, fc_index guess) {
    const fc_cluster *clusters = c->table->clusters;
    return (!clusters[slot].row && !clusters[guess].row) ||
           fc_between(c->table, slot, guess) == c->bounds[slot];
}

// The new union in `slot` may undercut the bounds of the slots below it.
static void lower_bounds(candidates *c, fc_index slot) {
    const fc_table *t = c->table;
    const double *row = t->clusters[slot].row, *bounds = c->bounds;
    const uint32_t *then = t->columns[t->clusters[slot].epoch], *slots = t->slots;
    for (fc_index column = 0, end = fc_column(t, slot); column < end; column++) {
        fc_index other = slots[column];
        if (row[then[other]] < bounds[other])
            propose(c, other, (fc_best){row[then[other]], slot});
    }
}

void fc_closest_pairs(fc_table *table) {
    fc_job *job = table->job;
    const fc_index n = table->n;
    candidates c = {table, .bounds = FC_NEW(job, double, n),
                    .guesses = FC_NEW(job, fc_index, n), .successor = fc_forest_new(job, n)};
    fc_best *nearest = FC_NEW(job, fc_best, n);
    fc_survey(job, table->source, table->options.squared, nearest);
    table->surveyed = true;
    for (fc_index i = 0; i < n - 1 && !fc_failed(job); i++) {
        if (table->options.ward_start || (table->options.squared && nearest[i].value < 0)) {
            const fc_view *view = fc_table_view(table, i, i + 1); // the table alters these
            nearest[i] = view && fc_proceed(job, 0) ? fc_view_nearest(table, view) : FC_NO_BEST;
        }
        c.bounds[i] = nearest[i].value, c.guesses[i] = nearest[i].index;
    }
    c.heap = fc_heap_new(job, c.bounds, n - 1);

    for (fc_index searches = 0; table->n_merges < n - 1 && !fc_failed(job);) {
        fc_index a = c.heap.entries[0].index, b = fc_root(c.successor, c.guesses[a]);
        if (!is_exact(&c, a, b)) {
            if (search(&c, a) && ++searches % 16 == 0)
                fc_proceed(job, 0);
            continue;
        }
        fc_heap_pop(&c.heap);
        if (!fc_table_merge(table, a, b, c.bounds[a]))
            return;
        c.successor[a] = b, c.bounds[a] = -INFINITY;
        lower_bounds(&c, b);
        if (b < n - 1)
            search(&c, b);
    }
}
