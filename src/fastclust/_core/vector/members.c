// The search for complete linkage in high dimension, where neither boxes nor means bound the
// farthest pair well: a cluster measures each of its members against every point.
//
// That is O(n^2 d) time for each level of the dendrogram, in O(nd) memory. Ties go to the slot
// whose number differs least, bit by bit, as in the sieve.
#include "base/forest.h"
#include "base/team.h"
#include "distance/block.h"
#include "vector/search.h"

enum { BATCH = 8 }; // members measured at once

typedef struct {
    fc_search search;
    fc_source source;
    fc_block points;        // one for each slot
    fc_index *owner, *next; // of each point: its cluster's slot, and a ring of the members
    int workers;
    double *scratch; // for each worker, BATCH members and BATCH + 1 rows of distances
} members;

static fc_index scratch_size(const fc_clusters *c) {
    return BATCH * c->points.d + (BATCH + 1) * c->count;
}

// Raises farthest[p] to the distance from point p to each member of the slot.
static void measure_members(const members *m, fc_index slot, double *farthest, int worker) {
    const fc_clusters *c = m->search.clusters;
    const fc_index n = c->count, d = c->points.d;
    double *rows = farthest + (BATCH + 1) * n, *out[BATCH];
    fc_index point = slot;
    do {
        fc_index count = 0;
        do {
            memcpy(rows + count * d, fc_anchor(c, point), (size_t)d * sizeof *rows);
            out[count] = farthest + (count + 1) * n;
        } while (++count, (point = m->next[point]) != slot && count < BATCH);
        fc_measure(&m->source.metric, rows, count, m->points.panels, n, out);
        for (fc_index r = 0; r < count; r++)
            for (fc_index p = 0; p < n; p++)
                farthest[p] = fc_greater(out[r][p], farthest[p]);
    } while (fc_proceed(c->job, worker) && point != slot);
}

static void search_from(void *context, fc_index slot, int worker) {
    const members *m = context;
    fc_clusters *c = m->search.clusters;
    if (!fc_needs_search(c, slot))
        return;
    double *farthest = m->scratch + worker * scratch_size(c);
    memset(farthest, 0, (size_t)c->count * sizeof *farthest);
    measure_members(m, slot, farthest, worker);
    for (fc_index p = 0; p < c->count; p++)
        farthest[m->owner[p]] = fc_greater(farthest[p], farthest[m->owner[p]]);
    fc_finding f = FC_NO_FINDING;
    for (fc_index other = 0; other < c->count; other++)
        if ((m->owner[other] == other) & (other != slot) & (farthest[other] <= f.runner_up))
            fc_consider(&f, (fc_best){farthest[other], slot ^ other});
    f.best.index ^= slot;
    fc_settle(c, slot, f);
}

static void find_all(fc_search *search) {
    members *m = (members *)search;
    fc_parallel(search->clusters->job, m->workers, search->clusters->count, search_from, m);
}

static void find(fc_search *search, fc_index slot) { search_from(search, slot, 0); }

static void merge(fc_search *search, const fc_pair *pairs, fc_index count) {
    members *m = (members *)search;
    for (const fc_pair *pair = pairs; pair < pairs + count; pair++) {
        for (fc_index p = pair->gone; m->owner[p] != pair->kept; p = m->next[p])
            m->owner[p] = pair->kept;
        fc_index after = m->next[pair->kept];
        m->next[pair->kept] = m->next[pair->gone], m->next[pair->gone] = after;
        search->clusters->size[pair->kept] += search->clusters->size[pair->gone];
    }
}

fc_search *fc_members_new(fc_clusters *c) {
    fc_job *job = c->job;
    const fc_index n = c->count, d = c->points.d;
    fc_clusters_open(c, 1);
    members *m = FC_NEW(job, members, 1);
    if (fc_failed(job))
        return NULL;
    *m = (members){.search = {c, find_all, find, merge, NULL, 16},
                   .source = {.n = c->points.n, .rows = c->points.rows},
                   .owner = fc_forest_new(job, n),
                   .next = fc_forest_new(job, n),
                   .workers = fc_hire(job, 0.1 * (double)n * (double)(n * d))};
    fc_metric_init(&m->source.metric, "sqeuclidean", FC_PLAIN, d, d, NULL, 2);
    m->points = fc_block_new(job, &m->source, n);
    m->scratch = FC_NEW(job, double, m->workers *scratch_size(c));
    if (fc_failed(job))
        return NULL;
    memcpy(m->points.ids, c->row, (size_t)n * sizeof *c->row);
    fc_block_pack(&m->points, n);
    return &m->search;
}
