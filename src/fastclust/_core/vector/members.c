// Complete linkage in high dimension, where boxes bound the farthest pair poorly, so members
// are measured against each other.
//
// While clusters are small the sieve proposes pairs of them, and most fail at the first few
// members. Once they are few, one tiled pass over the pairs of points fills a table of their
// costs, and this search reads that. O(n^2 d) time and O(nd) memory; ties go by fc_rank().
#include "vector/members.h"

#include "base/threads.h"
#include "distance/block.h"
#include "kernels/screen.h"

enum { BATCH = 8, WIDTH = 4 * FC_PANEL, POLL_MEMBERS = 16 };

static double gap(const fc_clusters *c, fc_index x, fc_index y) {
    return fc_screen()->gap(fc_anchor(c, x), NULL, fc_anchor(c, y), NULL, c->points.d);
}

static double farthest_from(const fc_clusters *c, fc_index x, fc_index slot, double limit) {
    double farthest = 0;
    fc_index y = slot;
    do
        y = c->next[y], farthest = fc_greater(gap(c, x, y), farthest);
    while (y != slot && farthest <= limit);
    return farthest;
}

// A ring starts with the members that joined last, which tend to lie farthest out. Those near
// the larger cluster's anchor are ruled out by the triangle inequality.
double fc_farthest_members(const fc_clusters *c, fc_index a, fc_index b, double limit,
                           int worker) {
    const fc_index large = c->size[a] < c->size[b] ? b : a, small = a + b - large;
    double farthest = farthest_from(c, large, small, limit);
    const double radius = sqrt(farthest), margin = 1 + (double)(c->points.d + 32) * 0x1p-52;
    for (fc_index x = c->next[large], count = 1; x != large && farthest <= limit;
         x = c->next[x]) {
        if (count++ % POLL_MEMBERS == 0 && !fc_proceed(c->job, worker))
            break;
        double most = c->size[small] < 4 ? INFINITY : radius + sqrt(gap(c, x, large));
        if (most * most * margin > farthest)
            farthest = fc_greater(farthest_from(c, x, small, limit), farthest);
    }
    return farthest;
}

typedef struct {
    fc_search search;
    _Atomic double *costs; // between every two slots

    // To fill them: the points, cluster after cluster, and a block for each worker.
    fc_source source;
    fc_index *owner;
    fc_block *blocks;
} table;

static _Atomic double *cost_of(const table *t, fc_index a, fc_index b) {
    return &t->costs[fc_pairs(fc_max(a, b)) + fc_min(a, b)];
}

static void raise_cost(const table *t, fc_index a, fc_index b, double value) {
    _Atomic double *cost = cost_of(t, a, b);
    for (double old = *cost; old < value && !atomic_compare_exchange_weak(cost, &old, value);) {
    }
}

// `farthest` holds the distances from a slot to a run of points, and is cleared.
static void record(const table *t, fc_index slot, fc_range points, double *farthest) {
    double most = 0;
    for (fc_index p = points.begin; p < points.end; p++, farthest++) {
        most = fc_greater(*farthest, most), *farthest = 0;
        if (p + 1 < points.end && t->owner[p + 1] == t->owner[p])
            continue;
        if (t->owner[p] > slot)
            raise_cost(t, t->owner[p], slot, most);
        most = 0;
    }
}

// Measures a run of points against those of all earlier slots. The longest tasks come first.
static void measure_run(void *context, fc_index task, int worker) {
    const table *t = context;
    const fc_index n = t->source.n;
    const fc_range points = fc_chunk(fc_chunks(n, WIDTH) - 1 - task, WIDTH, n);
    const fc_index last = t->owner[points.end - 1];
    double distances[BATCH][WIDTH] = {0}, farthest[WIDTH] = {0};
    fc_block_span(&t->blocks[worker], points);
    for (fc_index first = 0; first < n && t->owner[first] < last; first += BATCH) {
        if (first % WIDTH == 0 && !fc_proceed(t->search.clusters->job, worker))
            return;
        fc_range rows = {first, fc_min(first + BATCH, n)};
        fc_block_read(&t->blocks[worker], rows, distances[0], WIDTH);
        for (fc_index row = first; row < rows.end && t->owner[row] < last; row++) {
            for (fc_index k = 0; k < WIDTH; k++)
                farthest[k] = fc_greater(distances[row - first][k], farthest[k]);
            if (t->owner[row + 1] != t->owner[row])
                record(t, t->owner[row], points, farthest);
        }
    }
}

static void search_from(void *context, fc_index slot, int worker) {
    (void)worker;
    const table *t = context;
    fc_clusters *c = t->search.clusters;
    if (!fc_needs_search(c, slot))
        return;
    fc_finding f = FC_NO_FINDING;
    for (fc_index other = 0; other < c->count; other++)
        if (other != slot && c->born[other] != FC_DEAD &&
            *cost_of(t, slot, other) <= f.runner_up)
            fc_consider(&f, (fc_best){*cost_of(t, slot, other), fc_rank(c, slot, other)});
    f.best.index = fc_rank(c, slot, f.best.index);
    fc_settle(c, slot, f);
}

static void find_all(fc_search *search) {
    fc_clusters *c = search->clusters;
    int workers = fc_start_workers(c->job, (double)(c->count * fc_live(c)));
    fc_parallel(c->job, workers, c->count, search_from, search);
}

static void find(fc_search *search, fc_index slot) {
    search_from(search, slot, 0);
    fc_proceed(search->clusters->job, 0);
}

static void merge(fc_search *search, const fc_pair *pairs, fc_index count) {
    const table *t = (table *)search;
    fc_clusters *c = search->clusters;
    for (const fc_pair *pair = pairs; pair < pairs + count && fc_proceed(c->job, 0); pair++)
        for (fc_index other = 0; other < c->count; other++)
            if (other != pair->kept && other != pair->gone)
                raise_cost(t, pair->kept, other, *cost_of(t, pair->gone, other));
}

// Copies the points, and renumbers the live slots from 0. Their neighbours are forgotten, since
// the table rounds costs in its own way.
static void line_up(table *t) {
    fc_clusters *c = t->search.clusters;
    const fc_index d = c->points.d;
    double *rows = FC_NEW(c->job, double, c->count *d);
    fc_best *order = FC_NEW(c->job, fc_best, fc_live(c));
    t->owner = FC_NEW(c->job, fc_index, c->count);
    t->source = (fc_source){.rows = fc_dense_rows(rows, c->count, d)};
    fc_metric_init(&t->source.metric, "sqeuclidean", FC_PLAIN, d, d, NULL, 2);
    for (fc_index slot = 0, live = 0; slot < c->count && fc_proceed(c->job, 0); slot++) {
        if (c->born[slot] == FC_DEAD)
            continue;
        fc_index point = slot;
        do {
            memcpy(rows + t->source.n * d, fc_anchor(c, point), (size_t)d * sizeof *rows);
            t->owner[t->source.n++] = live;
        } while ((point = c->next[point]) != slot);
        order[live++].index = slot, c->neighbour[slot] = FC_NONE;
    }
    fc_clusters_reorder(c, order, 1);
}

fc_search *fc_members_new(fc_clusters *c) {
    fc_job *job = c->job;
    const fc_index n = c->count, tasks = fc_chunks(n, WIDTH);
    const int workers =
        (int)fc_min(fc_start_workers(job, 0.02 * (double)n * (double)(n * c->points.d)), tasks);
    table *t = FC_NEW(job, table, 1);
    if (fc_failed(job))
        return NULL;
    *t = (table){.search = {c, find_all, find, merge, NULL, 16},
                 .costs = FC_ZEROS(job, _Atomic double, fc_pairs(fc_live(c))),
                 .blocks = FC_NEW(job, fc_block, workers)};
    line_up(t);
    for (int w = 0; w < workers && !fc_failed(job); w++)
        t->blocks[w] = fc_block_new(job, &t->source, WIDTH);
    return fc_parallel(job, workers, tasks, measure_run, t) ? &t->search : NULL;
}
