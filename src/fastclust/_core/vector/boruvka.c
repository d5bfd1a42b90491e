// Single linkage as Boruvka's spanning tree (1926): in each of O(log n) rounds, every component
// takes its shortest edge to another.
//
// A point keeps its neighbour for as long as that is in another component, and then keeps the
// distance as a lower bound, so it searches again only if it could still lead its component.
// Of equal edges the one from the lowest slot is taken. Any cycle that ties make has edges of
// one length, so it does not matter which is left out.
#include "base/disjoint_sets.h"
#include "base/threads.h"
#include "vector/search.h"

enum { RUN = 8192 };

typedef struct {
    fc_clusters *clusters;
    fc_index count;           // of components
    fc_index *parent, *label; // by component: disjoint sets, and its number in the next round
    fc_index *size;
} forest;

static void join_components(forest *f) {
    fc_clusters *c = f->clusters;
    for (fc_index k = 0; k < f->count; k++)
        f->parent[k] = k;
    for (fc_index k = 0; k < f->count; k++) {
        fc_index from = c->leader[k];
        if (from >= c->count)
            continue;
        fc_index to = c->neighbour[from];
        fc_index a = fc_find_root(f->parent, k), b = fc_find_root(f->parent, c->component[to]);
        f->parent[fc_max(a, b)] = fc_min(a, b);
        c->merges[c->n_merges] = (fc_edge){c->row[from], c->row[to], c->reach[from]};
        c->n_merges += a != b;
    }
}

// The largest component sits the next round out: it is the dearest to search from, and the
// others make progress enough.
static void number_components(forest *f) {
    fc_clusters *c = f->clusters;
    fc_index count = 0, largest = 0;
    for (fc_index k = 0; k < f->count; k++) {
        fc_index size = f->size[k];
        bool is_root = f->parent[k] == k; // otherwise the parent is lower, and has its label
        f->label[k] = count, f->size[k] = 0;
        f->size[f->label[k] = f->label[f->parent[k]]] += size;
        count += is_root;
    }
    for (fc_index k = 0; k < count; k++) {
        atomic_init(&c->leader[k], c->count);
        largest = f->size[k] > f->size[largest] ? k : largest;
    }
    c->leader[largest] = c->count + 1;
    fc_advance(c->job, f->count - count);
    f->count = count;
}

static void relabel(void *context, fc_index task, int worker) {
    (void)worker;
    const forest *f = context;
    fc_index *component = f->clusters->component;
    fc_range slots = fc_chunk(task, RUN, f->clusters->count);
    for (fc_index slot = slots.begin; slot < slots.end; slot++)
        component[slot] = f->label[component[slot]];
}

static void review_neighbours(void *context, fc_index task, int worker) {
    (void)worker;
    fc_clusters *c = context;
    fc_range slots = fc_chunk(task, RUN, c->count);
    for (fc_index slot = slots.begin; slot < slots.end; slot++) {
        if (c->neighbour[slot] == FC_NONE)
            continue;
        if (c->component[c->neighbour[slot]] == c->component[slot])
            c->neighbour[slot] = FC_NONE;
        else
            fc_nominate(c, slot);
    }
}

void fc_boruvka(fc_search *search) {
    fc_clusters *c = search->clusters;
    fc_job *job = c->job;
    const fc_index n = c->count, tasks = fc_chunks(n, RUN);
    forest f = {c, n, FC_NEW(job, fc_index, n), FC_NEW(job, fc_index, n),
                FC_NEW(job, fc_index, n)};
    for (fc_index k = 0; k < n && f.size; k++)
        f.size[k] = 1;
    while (fc_proceed(job, 0)) {
        search->find_all(search);
        if (fc_failed(job))
            return;
        join_components(&f);
        number_components(&f);
        if (f.count == 1)
            return;
        int workers = fc_start_workers(job, 2 * (double)n);
        fc_parallel(job, workers, tasks, relabel, &f);
        fc_parallel(job, workers, tasks, review_neighbours, c);
        if (search->renew)
            search->renew(search);
    }
}
