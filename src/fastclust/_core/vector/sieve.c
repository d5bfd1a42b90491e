// The search for high dimension: float32 sweeps give each cluster a shortlist, with proven
// lower bounds, and float64 decides. O(n^2 d) time in all, most of it at the speed of a matrix
// product.
//
// A shortlist outlives the clusters on it. A union costs no less than the cheaper of its parts,
// so each bound holds for whichever cluster its slot has joined, and a new sweep is needed only
// when no listed cluster beats the last bound.
#include "vector/sieve.h"

#include "base/disjoint_sets.h"
#include "base/threads.h"
#include "vector/members.h"

enum { RUN = 8 };

static void run(fc_sieve *s, fc_task *task, fc_index count) {
    fc_clusters *c = s->search.clusters;
    s->count = count;
    int workers = fc_start_workers(c->job, (double)(count * (2 * c->points.d + 100)));
    fc_parallel(c->job, workers, fc_chunks(count, RUN), task, s);
}

double fc_sieve_cost(const fc_sieve *s, fc_index slot, fc_index other, double limit,
                     int worker) {
    const fc_clusters *c = s->search.clusters;
    if (c->next)
        return fc_farthest_members(c, slot, other, limit, worker);
    fc_centroid x = fc_sieve_centroid(s, slot), y = fc_sieve_centroid(s, other);
    if (x.offset == y.offset) // both are zero
        x.offset = y.offset = NULL;
    double cost = fc_screen()->gap(x.anchor, x.offset, y.anchor, y.offset, c->points.d);
    if (!c->component)
        cost = (cost + (c->spread[slot] + c->spread[other])) /
               (c->lightness[slot] + c->lightness[other]);
    return cost;
}

// Settles the slot, if its shortlist is enough for that.
static void consult(fc_sieve *s, fc_index slot, int worker) {
    fc_clusters *c = s->search.clusters;
    const double *entries = s->lists[slot].entries;
    fc_index tried[FC_LONG_LIST];
    fc_finding f = FC_NO_FINDING;
    double bound;
    bool rest_are_out;
    for (int k = 0;; k++) {
        bound = fc_entry_bound(entries[k]) / s->unit;
        rest_are_out = bound > fc_lesser(f.best.value * FC_SLACK, fc_horizon(c, slot));
        if (rest_are_out || k == s->listed - 1)
            break;
        fc_index other = fc_entry_slot(entries[k]);
        while (s->heir[other] != other)
            other = s->heir[other];
        bool skip = c->component ? c->component[other] == c->component[slot] : other == slot;
        for (int earlier = 0; earlier < k; earlier++)
            skip |= tried[earlier] == other;
        tried[k] = other;
        if (skip)
            continue;
        double cost = fc_sieve_cost(s, slot, other, f.best.value * FC_SLACK, worker);
        fc_consider(&f, (fc_best){cost, fc_rank(c, slot, other)});
    }
    s->ceiling[slot] = f.best.value;
    if (rest_are_out && f.best.value < bound)
        f.best.index = fc_rank(c, slot, f.best.index), fc_settle(c, slot, f);
    else if (c->component)
        c->reach[slot] = fc_greater(c->reach[slot], fc_lesser(f.best.value, bound));
}

static void consult_lists(void *context, fc_index task, int worker) {
    fc_sieve *s = context;
    fc_range places = fc_chunk(task, RUN, s->count);
    for (fc_index k = places.begin; k < places.end; k++)
        consult(s, s->queue[k], worker);
}

static fc_index keep_needy(fc_sieve *s, fc_index count) {
    fc_index kept = 0;
    for (fc_index k = 0; k < count; k++) {
        s->queue[kept] = s->queue[k];
        kept += fc_needs_search(s->search.clusters, s->queue[k]);
    }
    return kept;
}

static fc_index settle_from_lists(fc_sieve *s, fc_index count) {
    run(s, consult_lists, count);
    return keep_needy(s, count);
}

static void search_queue(fc_sieve *s, fc_index count) {
    if (s->search.clusters->method < FC_CENTROID) // otherwise old bounds do not hold
        count = settle_from_lists(s, count);
    // Once points look beyond their own far group, only an exact sweep can tell them anything.
    bool look_afar = s->search.clusters->component && s->frames > 1 && count < s->columns;
    if (count > 0)
        fc_columns_tidy(s, count);
    if (count > 0 && !look_afar)
        fc_sweep_shortlists(s, count);
    if ((count = settle_from_lists(s, count)) > 0)
        fc_sweep_exactly(s, count);
}

static void find_all(fc_search *search) {
    fc_sieve *s = (fc_sieve *)search;
    for (fc_index k = 0; k < s->columns; k++)
        s->queue[k] = s->slot[k];
    search_queue(s, keep_needy(s, s->columns));
}

static void find(fc_search *search, fc_index slot) {
    fc_sieve *s = (fc_sieve *)search;
    s->queue[0] = slot;
    search_queue(s, 1);
    fc_proceed(search->clusters->job, 0);
}

// A list with negative bounds rules nothing out.
static void forget_list(fc_sieve *s, fc_index slot) {
    for (int k = 0; k < s->listed; k++)
        s->lists[slot].entries[k] = fc_entry(-1, slot);
}

static void unite_pairs(void *context, fc_index task, int worker) {
    (void)worker;
    fc_sieve *s = context;
    fc_range pairs = fc_chunk(task, RUN, s->count);
    for (fc_index k = pairs.begin; k < pairs.end; k++) {
        fc_pair pair = s->pairs[k];
        fc_centroid kept = fc_sieve_centroid(s, pair.kept);
        if (s->heir[pair.kept] == FC_NONE)
            kept.offset = s->zeros;
        fc_clusters_unite(s->search.clusters, pair, kept, fc_sieve_centroid(s, pair.gone), 1,
                          s->offset[pair.kept]);
        s->heir[pair.kept] = s->heir[pair.gone] = pair.kept;
        forget_list(s, pair.kept);
        fc_columns_update(s, pair);
    }
}

// A union's offset overwrites one of its parts', so only pairs of single points need new room.
static void merge(fc_search *search, const fc_pair *pairs, fc_index count) {
    fc_sieve *s = (fc_sieve *)search;
    for (fc_index k = 0; k < count; k++) {
        double **offset = &s->offset[pairs[k].kept], *other = s->offset[pairs[k].gone];
        if (*offset != s->zeros)
            continue;
        s->heir[pairs[k].kept] = FC_NONE; // tells unite_pairs() that the room is blank
        *offset = other != s->zeros ? other : s->unused_offsets;
        s->unused_offsets += other != s->zeros ? 0 : search->clusters->points.d;
    }
    s->pairs = pairs;
    run(s, unite_pairs, count);
}

fc_search *fc_sieve_new(fc_clusters *c) {
    fc_job *job = c->job;
    const fc_index n = c->count, d = c->points.d;
    fc_clusters_open(c, 1);
    c->next = c->method == FC_COMPLETE ? fc_disjoint_sets_new(job, n) : NULL;
    fc_sieve *s = FC_NEW(job, fc_sieve, 1);
    if (fc_failed(job))
        return NULL;
    *s = (fc_sieve){
        .search = {c, find_all, find, merge, NULL, 64},
        .listed = d < 256 ? FC_SHORT_LIST : FC_LONG_LIST,
        .lists = FC_NEW(job, fc_shortlist, n),
        .offset = FC_NEW(job, double *, n),
        .ceiling = FC_NEW(job, double, n),
        .heir = fc_disjoint_sets_new(job, n),
        .zeros = FC_ZEROS(job, double, d),
        .unused_offsets = c->component ? NULL : FC_NEW(job, double, n / 2 * d),
        .queue = FC_NEW(job, fc_index, n),
    };
    if (fc_failed(job))
        return NULL;
    for (fc_index slot = 0; slot < n; slot++)
        s->offset[slot] = s->zeros, forget_list(s, slot);
    fc_frames_open(s);
    fc_columns_open(s);
    return fc_failed(job) ? NULL : &s->search;
}
