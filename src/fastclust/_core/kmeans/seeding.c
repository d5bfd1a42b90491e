// Greedy k-means++ (Arthur and Vassilvitskii 2007). Each round draws a few rows, with chances
// in proportion to their weight times their squared distance from the centres so far, and keeps
// the one that lowers the inertia most; on a tie, the first drawn. O(nkd log k) time at worst.
//
// A candidate cannot take a row from a centre that is twice as far from it as that row is, so
// such rows are never read, unless reading them costs less than listing the others.
#include "kmeans/seeding.h"

#include "base/threads.h"

enum { MAX_RUN = 2048, MOST_UNPRUNED_TERMS = 40 };

typedef struct {
    _Alignas(64) double costs[FC_MAX_TRIALS];
    double mass;
    fc_index tried;
} run_state;

typedef struct {
    const fc_sample *x;
    fc_index run, runs;
    run_state *states;
    double *closest; // by row: the squared distance to its centre; NULL until there is one
    double *centres;
    fc_targets candidates;
    fc_index round, winner;

    // Only for pruning. Each run lists the rows that the round's candidates might take in
    // `tried`, and `closer` says which would.
    int32_t *owners;
    double *reach; // by centre: rows this close to it are safe from every candidate
    uint16_t *tried;
    uint32_t *closer;
} seeding;

static fc_index list_start(const seeding *s, fc_index run) {
    return run * (s->run + FC_LIST_PADDING);
}

static fc_row_list end_list(fc_index first, uint16_t *offsets, fc_index count) {
    for (int spare = 0; count > 0 && spare < FC_LIST_PADDING; spare++)
        offsets[count + spare] = offsets[count - 1];
    return (fc_row_list){first, count, offsets};
}

static void weigh_run(void *context, fc_index run, int worker) {
    (void)worker;
    const seeding *s = context;
    s->states[run].mass = fc_trials()->mass(s->x, fc_chunk(run, s->run, s->x->n), s->closest);
}

// The row at which the running mass passes `share` of the whole. If rounding leaves it short,
// the last row that has any; if none has, the first.
static fc_index draw_row(const seeding *s, double share) {
    double left = 0;
    for (fc_index run = 0; run < s->runs; run++)
        left += s->states[run].mass;
    left *= share;
    fc_index found = 0, row = 0;
    double within = 0;
    for (fc_index run = 0; run < s->runs && left >= 0; left -= s->states[run++].mass)
        if (s->states[run].mass > 0)
            found = run, within = left;
    const fc_range rows = fc_chunk(found, s->run, s->x->n);
    for (fc_index i = rows.begin; i < rows.end && within >= 0; i++) {
        double mass = (s->closest ? s->closest[i] : 1) * fc_weight(s->x, i);
        row = mass > 0 ? i : row;
        within -= mass;
    }
    return row;
}

static void reach_run(void *context, fc_index run, int worker) {
    (void)worker;
    const seeding *s = context;
    const fc_sample so_far = fc_sample_of(s->centres, s->round, s->x->d);
    const fc_range centres = fc_chunk(run, s->run, s->round);
    fc_trials()->nearest(&so_far, fc_row_list_of(centres), s->candidates, false,
                         s->reach + centres.begin);
    for (fc_index c = centres.begin; c < centres.end; c++)
        s->reach[c] *= 0.25 - 0x1p-20;
}

static void try_run(void *context, fc_index run, int worker) {
    (void)worker;
    const seeding s = *(seeding *)context;
    fc_row_list rows = fc_row_list_of(fc_chunk(run, s.run, s.x->n));
    uint32_t *closer = NULL;
    if (s.reach) {
        uint16_t *tried = s.tried + list_start(&s, run);
        fc_index count = 0;
        for (fc_index i = 0; i < rows.count; i++) {
            tried[count] = (uint16_t)i;
            count += s.closest[rows.first + i] > s.reach[s.owners[rows.first + i]];
        }
        rows = end_list(rows.first, tried, count), closer = s.closer + list_start(&s, run);
    }
    s.states[run].tried = rows.count;
    fc_trials()->costs(s.x, rows, s.candidates, s.closest, s.states[run].costs, closer);
}

// Gives the newest centre the tried rows that are closer to it, and returns whether any are.
static bool adopt_tried(const seeding s, fc_index run, fc_targets newest) {
    uint16_t *taken = s.tried + list_start(&s, run);
    const uint32_t *closer = s.closer + list_start(&s, run);
    const fc_index first = run * s.run, tried = s.states[run].tried;
    fc_index count = 0;
    for (fc_index at = 0; at < tried; at++) {
        taken[count] = taken[at];
        count += closer[at] >> s.winner & 1;
    }
    double gaps[MAX_RUN];
    fc_trials()->nearest(s.x, end_list(first, taken, count), newest, false, gaps);
    for (fc_index at = 0; at < count; at++)
        s.closest[first + taken[at]] = gaps[at], s.owners[first + taken[at]] = (int32_t)s.round;
    return count > 0;
}

static void adopt_run(void *context, fc_index run, int worker) {
    const seeding *s = context;
    const fc_row_list rows = fc_row_list_of(fc_chunk(run, s->run, s->x->n));
    const fc_targets newest = {s->centres + s->round * s->x->d, 1};
    if (!s->reach || s->round == 0)
        fc_trials()->nearest(s->x, rows, newest, s->round > 0, s->closest + rows.first);
    else if (!adopt_tried(*s, run, newest))
        return;
    weigh_run(context, run, worker);
}

static fc_index best_trial(const seeding *s) {
    fc_best best = {INFINITY, 0};
    for (fc_index t = 0; t < s->candidates.count; t++) {
        double cost = 0;
        for (fc_index run = 0; run < s->runs; run++)
            cost += s->states[run].costs[t];
        best = fc_better((fc_best){cost, t}, best);
    }
    return best.index;
}

void fc_seed_centres(fc_job *job, const fc_sample *x, fc_index k, fc_index trials,
                     const double *draws, fc_index *chosen) {
    const fc_index n = x->n, run = fc_clamp((1 << 17) / x->d, 64, MAX_RUN);
    const fc_index d = x->d, runs = fc_chunks(n, run);
    double *closest = FC_NEW(job, double, n), *candidates = FC_NEW(job, double, trials *d);
    seeding s = {.x = x,
                 .run = run,
                 .runs = runs,
                 .states = FC_NEW(job, run_state, runs),
                 .centres = FC_NEW(job, double, k *d),
                 .candidates = {candidates, trials}};
    if (k > 2 && trials * (d + 2) > MOST_UNPRUNED_TERMS) {
        s.owners = FC_ZEROS(job, int32_t, n);
        s.reach = FC_NEW(job, double, k);
        s.tried = FC_NEW(job, uint16_t, n + runs * FC_LIST_PADDING);
        s.closer = FC_NEW(job, uint32_t, n + runs * FC_LIST_PADDING);
    }
    const double cost = (double)n * (double)(d + 6) / 6;
    fc_start_workers(job, cost * (double)k / 4); // the rounds together pay for the threads
    const int workers = fc_start_workers(job, cost);
    if (!fc_parallel(job, workers, runs, weigh_run, &s))
        return;
    chosen[0] = draw_row(&s, *draws++);
    s.closest = closest;
    while (s.round < k - 1) {
        fc_copy_row(x, chosen[s.round], s.centres + s.round * d);
        if (!fc_parallel(job, workers, runs, adopt_run, &s))
            return;
        s.round++;
        fc_index drawn[FC_MAX_TRIALS];
        for (fc_index t = 0; t < trials; t++) {
            drawn[t] = draw_row(&s, *draws++);
            fc_copy_row(x, drawn[t], candidates + t * d);
        }
        if (s.reach)
            fc_parallel(job, workers, fc_chunks(s.round, run), reach_run, &s);
        if (!fc_parallel(job, workers, runs, try_run, &s) || !fc_proceed(job, 0))
            return;
        s.winner = best_trial(&s);
        chosen[s.round] = drawn[s.winner];
    }
}
