// Greedy k-means++ (Arthur and Vassilvitskii 2007). Each round draws a few rows, with chances
// in proportion to their weight times their squared distance from the centres so far, and keeps
// the one that lowers the inertia most; on a tie, the first drawn. O(nkd log k) time at worst.
//
// A candidate cannot take a row from a centre that is twice as far from it as that row is, so
// such rows are never read.
#include "kmeans/seeding.h"

#include "base/team.h"

enum { MAX_RUN = 2048, LIST = MAX_RUN + 2 * FC_TRIAL_ROWS };

// The rows of one run that the round's candidates might take are listed from its first place in
// `tried`, and `closer` says which would.
typedef struct {
    _Alignas(64) double costs[FC_MAX_TRIALS];
    double mass;
    fc_index tried;
} run_state;

typedef struct {
    const fc_sample *x;
    fc_index run, runs;
    run_state *states;
    double *closest; // by row: the squared distance to its centre
    int32_t *owners;
    uint16_t *tried;
    uint32_t *closer;
    const fc_index *chosen;
    double *reach; // by centre: rows this close to it are safe from every candidate
    fc_candidates candidates;
    fc_index round, winner;
} seeding;

static void end_list(fc_index *rows, fc_index count) {
    for (int spare = 0; count > 0 && spare < 2 * FC_TRIAL_ROWS; spare++)
        rows[count + spare] = rows[count - 1];
}

static void weigh_run(const seeding *s, fc_index run) {
    const fc_range rows = fc_chunk(run, s->run, s->x->n);
    const double *weights = s->x->weights;
    double strands[FC_STRANDS] = {0}, mass = 0;
    fc_index i = rows.begin;
    for (; i + FC_STRANDS <= rows.end; i += FC_STRANDS)
        for (int at = 0; at < FC_STRANDS; at++)
            strands[at] += weights ? s->closest[i + at] * weights[i + at] : s->closest[i + at];
    for (; i < rows.end; i++)
        mass += s->closest[i] * fc_weight(s->x, i);
    for (int at = 0; at < FC_STRANDS; at++)
        mass += strands[at];
    s->states[run].mass = mass;
}

// The first centre is drawn by weight alone, and takes every row.
static void open_run(void *context, fc_index run, int worker) {
    (void)worker;
    const seeding *s = context;
    const fc_range rows = fc_chunk(run, s->run, s->x->n);
    for (fc_index i = rows.begin; i < rows.end; i++)
        s->closest[i] = 1, s->closer[i] = 1, s->tried[i] = (uint16_t)(i - rows.begin);
    s->states[run].tried = fc_length(rows);
    weigh_run(s, run);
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
        double mass = s->closest[i] * fc_weight(s->x, i);
        row = mass > 0 ? i : row;
        within -= mass;
    }
    return row;
}

static void nominate(seeding *s, double *features, const fc_index *rows, fc_index count) {
    const fc_index width = fc_round_up(count, FC_STRANDS);
    for (fc_index j = 0; j < s->x->d; j++)
        for (fc_index t = 0; t < width; t++)
            features[j * width + t] = fc_feature(s->x, rows[fc_min(t, count - 1)], j);
    s->candidates = (fc_candidates){features, count, width};
}

static void reach_run(void *context, fc_index run, int worker) {
    (void)worker;
    const seeding *s = context;
    const fc_range centres = fc_chunk(run, s->run, s->round);
    fc_trials()->nearest(s->x, s->chosen + centres.begin, fc_length(centres), s->candidates,
                         s->reach + centres.begin);
    for (fc_index c = centres.begin; c < centres.end; c++)
        s->reach[c] *= 0.25 - 0x1p-20;
}

static void try_run(void *context, fc_index run, int worker) {
    (void)worker;
    const seeding s = *(seeding *)context;
    const fc_range all = fc_chunk(run, s.run, s.x->n);
    fc_index rows[LIST], count = 0;
    for (fc_index i = all.begin; i < all.end; i++) {
        rows[count] = i;
        count += s.closest[i] > s.reach[s.owners[i]];
    }
    end_list(rows, count);
    for (fc_index at = 0; at < count; at++)
        s.tried[all.begin + at] = (uint16_t)(rows[at] - all.begin);
    s.states[run].tried = count;
    fc_trials()->costs(s.x, rows, count, s.candidates, s.closest, s.states[run].costs,
                       s.closer + all.begin);
}

static void adopt_run(void *context, fc_index run, int worker) {
    (void)worker;
    const seeding s = *(seeding *)context;
    const fc_index first = run * s.run, end = first + s.states[run].tried;
    fc_index rows[LIST], count = 0;
    double gaps[MAX_RUN];
    for (fc_index at = first; at < end; at++) {
        rows[count] = first + s.tried[at];
        count += s.closer[at] >> s.winner & 1;
    }
    if (count == 0)
        return;
    end_list(rows, count);
    fc_trials()->nearest(s.x, rows, count, s.candidates, gaps);
    for (fc_index at = 0; at < count; at++)
        s.closest[rows[at]] = gaps[at], s.owners[rows[at]] = (int32_t)s.round;
    weigh_run(&s, run);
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
                     const double *draws, fc_index *out) {
    const fc_index n = x->n, run = fc_clamp((1 << 17) / x->d, 64, MAX_RUN);
    fc_index *chosen = FC_ZEROS(job, fc_index, k + 2 * FC_TRIAL_ROWS), drawn[FC_MAX_TRIALS];
    double *features = FC_NEW(job, double, x->d *fc_round_up(trials, FC_STRANDS));
    seeding s = {.x = x,
                 .run = run,
                 .runs = fc_chunks(n, run),
                 .states = FC_NEW(job, run_state, fc_chunks(n, run)),
                 .closest = FC_NEW(job, double, n),
                 .owners = FC_NEW(job, int32_t, n),
                 .tried = FC_NEW(job, uint16_t, n),
                 .closer = FC_NEW(job, uint32_t, n),
                 .chosen = chosen,
                 .reach = FC_NEW(job, double, k)};
    const double cost = (double)n * (double)(x->d + 8) / 4;
    fc_hire(job, cost * (double)k / 16); // the rounds together pay for the threads
    const int workers = fc_hire(job, cost);
    if (!fc_parallel(job, workers, s.runs, open_run, &s))
        return;
    chosen[0] = draw_row(&s, *draws++);
    while (s.round < k - 1) {
        nominate(&s, features, chosen + s.round, 1);
        if (!fc_parallel(job, workers, s.runs, adopt_run, &s))
            return;
        s.round++;
        for (fc_index t = 0; t < trials; t++)
            drawn[t] = draw_row(&s, *draws++);
        nominate(&s, features, drawn, trials);
        fc_parallel(job, workers, fc_chunks(s.round, run), reach_run, &s);
        if (!fc_parallel(job, workers, s.runs, try_run, &s) || !fc_proceed(job, 0))
            return;
        s.winner = best_trial(&s);
        chosen[s.round] = drawn[s.winner];
    }
    memcpy(out, chosen, (size_t)k * sizeof(fc_index));
}
