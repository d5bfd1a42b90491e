// The splinter group of Macnaughton-Smith and others (1964). A move reads one row: O(m) for a
// group of m.
//
// The rule is stated in fresh float64 sums in row order, with ties to the lowest row. Running
// sums only shortlist: every member within their error bound of the best is weighed afresh.
#include "tree/splinter.h"

#include "base/threads.h"
#include "distance/scan.h"
#include "kernels/reductions.h"

// The two best scores. They are negated, so that the best is the least.
typedef struct {
    fc_best first;
    double second;
} ranking;

// What one worker finds in its columns of a move.
typedef struct fc_share {
    _Alignas(64) ranking top;
    double diameter;
} share;

typedef struct {
    fc_splinter *s;
    fc_index member, width;
} move;

fc_splinter fc_splinter_new(fc_job *job, const fc_source *source) {
    const fc_index n = source->n;
    fc_splinter s = {job, fc_block_new(job, source, n), .workers = fc_row_workers(job, source)};
    s.to_splinter = FC_NEW(job, double, n), s.scores = FC_NEW(job, double, n);
    s.line = FC_NEW(job, double, n), s.other_line = FC_NEW(job, double, n);
    s.shares = FC_NEW(job, share, s.workers);
    s.likeness = FC_NEW(job, fc_likeness, n);
    for (fc_index i = 0; s.likeness && i < n; i++)
        s.likeness[i] = (fc_likeness){FC_NONE, NAN, 0};
    return s;
}

static ranking rank(double *scores, fc_range columns) {
    fc_best first = fc_reductions()->least(scores + columns.begin, fc_length(columns));
    if (first.index == FC_NONE)
        return (ranking){FC_NO_BEST, INFINITY};
    first.index += columns.begin;
    scores[first.index] = NAN;
    double second = fc_reductions()->least(scores + columns.begin, fc_length(columns)).value;
    scores[first.index] = first.value;
    return (ranking){first, second};
}

static void move_share(void *context, fc_index task, int worker) {
    (void)worker;
    const move *m = context;
    const fc_splinter *s = m->s;
    fc_range columns = fc_chunk(task, m->width, s->block.count);
    fc_block part = fc_block_tail(&s->block, columns.begin);
    part.count = fc_length(columns);
    double *restrict line = s->line, *restrict near = s->to_splinter,
                     *restrict scores = s->scores;
    fc_block_row(&part, s->block.ids[m->member], line + columns.begin);

    double per_mover = 1 / (double)s->moved;
    double per_stayer = 1 / (double)fc_max(s->block.count - s->moved - 1, 1);
    for (fc_index c = columns.begin; c < columns.end; c++) {
        near[c] += line[c];
        scores[c] = near[c] * per_mover - (s->totals[c] - near[c]) * per_stayer;
    }
    if (columns.begin <= m->member && m->member < columns.end)
        line[m->member] = -INFINITY;
    s->shares[task].diameter = fc_reductions()->extent(line + columns.begin, part.count).high;
    s->shares[task].top = rank(scores, columns);
}

static int row_workers(const fc_splinter *s) {
    fc_source group = *s->block.source;
    group.n = s->block.count;
    return fc_row_workers(s->job, &group);
}

// Moves a member, and scores the others.
static ranking take(fc_splinter *s, fc_index member) {
    const fc_index count = s->block.count;
    fc_index workers = s->workers == 1 ? 1 : fc_min(s->workers, row_workers(s));
    move m = {s, member, fc_round_up(fc_chunks(count, workers), FC_PANEL)};
    workers = fc_chunks(count, m.width);
    s->totals[member] = NAN, s->moved++;
    fc_advance(s->job, count - 2 * s->moved + 1); // the change in the pairs that lie apart
    ranking all = {FC_NO_BEST, INFINITY};
    if (!fc_parallel(s->job, (int)workers, workers, move_share, &m))
        return all;
    for (const share *part = s->shares; part < s->shares + workers; part++) {
        s->diameter = fc_greater(part->diameter, s->diameter);
        double loser = fc_greater(part->top.first.value, all.first.value);
        all.second = fc_lesser(fc_lesser(part->top.second, all.second), loser);
        all.first = fc_better(part->top.first, all.first);
    }
    return all;
}

// Learns from a member's row whether it is level, and which later contenders are its twins.
static void compare_rows(fc_splinter *s, fc_index member, double cutoff) {
    const fc_index count = s->block.count, *ids = s->block.ids;
    fc_likeness *own = &s->likeness[ids[member]];
    s->line[member] = s->line[member == 0]; // any entry but its own
    fc_extent others = fc_reductions()->extent(s->line, count);
    s->line[member] = 0;
    if (others.low == others.high)
        own->level = others.low;
    for (fc_index c = member + 1; c < count && others.low <= 0; c++) {
        fc_likeness *other = &s->likeness[ids[c]];
        if (s->line[c] != 0 || !(s->scores[c] <= cutoff) || other->twin != FC_NONE)
            continue;
        fc_block_row(&s->block, ids[c], s->other_line);
        bool same = !memcmp(s->line, s->other_line, (size_t)count * sizeof(double));
        other->twin = same ? own->twin : ids[c];
        if (!fc_proceed(s->job, 0))
            return;
    }
}

// A member's total or, once there is a splinter group, its excess.
static double weight(const fc_splinter *s, double to_rest, double to_splinter) {
    if (s->moved == 0)
        return to_rest;
    return to_rest / (double)(s->block.count - s->moved - 1) - to_splinter / (double)s->moved;
}

static double weigh(fc_splinter *s, fc_index member, double cutoff) {
    const fc_index count = s->block.count;
    fc_block_row(&s->block, s->block.ids[member], s->line);
    compare_rows(s, member, cutoff);
    double to_rest = 0, to_splinter = 0;
    for (fc_index c = 0; c < count; c++) {
        double stays = s->totals[c] == s->totals[c]; // adding a zero changes no sum
        to_rest += stays * s->line[c], to_splinter += (1 - stays) * s->line[c];
    }
    s->spent += (double)count;
    return weight(s, to_rest, to_splinter);
}

typedef struct {
    double ceiling; // a power of two, well above any sum
    _Atomic bool rounds;
} trial;

static void try_adding(void *context, int worker, fc_index row, fc_range columns,
                       const double *values) {
    (void)worker, (void)row;
    trial *t = context;
    const double ceiling = t->ceiling;
    bool rounds = t->rounds;
    for (fc_index c = 0; c < fc_length(columns) && !rounds; c++)
        rounds = ceiling + values[c] - ceiling != values[c];
    if (rounds && !t->rounds)
        t->rounds = true;
}

// Counts, halves and the like add up exactly in any order, so their running sums are as good as
// fresh ones. That is worth a pass to find out once ties have cost as much.
static bool sums_are_exact(fc_splinter *s) {
    const fc_source *source = s->block.source;
    if (isfinite(s->spent) && s->spent > (double)fc_pairs(source->n)) {
        int exponent;
        frexp((double)source->n * s->widest, &exponent);
        trial t = {ldexp(2, exponent), false};
        fc_scan(s->job, source, fc_scan_workers(s->job, source), try_adding, &t);
        s->exact = !t.rounds, s->spent = INFINITY;
    }
    return s->exact;
}

// Whether a contender is sure to tie with an earlier one. This keeps duplicated and equidistant
// rows from costing a fresh sum each at every move.
static bool repeats(fc_splinter *s, fc_index member, double level) {
    fc_likeness *own = &s->likeness[s->block.ids[member]];
    if (own->level == level)
        return true;
    if (own->twin == FC_NONE)
        own->twin = s->block.ids[member];
    fc_index last = s->likeness[own->twin].seen;
    s->likeness[own->twin].seen = s->decisions;
    return last == s->decisions;
}

// The member to move next, or FC_NONE. No score is further than `error` from its fresh value.
static fc_index decide(fc_splinter *s, ranking top, double error) {
    double cutoff = top.first.value + 2 * error;
    bool must_move = s->moved == 0 || top.first.value < -error;
    if (!must_move && top.first.value > error)
        return FC_NONE;
    if (must_move && top.second > cutoff)
        return top.first.index;

    const bool exact = sums_are_exact(s);
    s->decisions++;
    fc_best best = {s->moved == 0 ? INFINITY : 0, FC_NONE};
    double level = NAN;
    for (fc_index c = 0; c < s->block.count; c++) {
        if (!(s->scores[c] <= cutoff))
            continue;
        if (exact) {
            double near = s->to_splinter[c];
            best = fc_better((fc_best){-weight(s, s->totals[c] - near, near), c}, best);
            continue;
        }
        if (repeats(s, c, level))
            continue;
        best = fc_better((fc_best){-weigh(s, c, cutoff), c}, best);
        level = s->likeness[s->block.ids[c]].level;
        if (!fc_proceed(s->job, 0))
            break;
    }
    return best.index;
}

void fc_splinter_grow(fc_splinter *s) {
    const fc_index count = s->block.count;
    s->moved = 0, s->diameter = -INFINITY;
    for (fc_index c = 0; c < count; c++)
        s->to_splinter[c] = 0, s->scores[c] = -s->totals[c];
    ranking top = rank(s->scores, (fc_range){0, count});
    double error = s->drift + fc_sum_error(count, s->reach);
    fc_index next = count == 2 ? 0 : decide(s, top, error);
    while (next != FC_NONE) {
        top = take(s, next);
        fc_index others = count - s->moved - 1;
        if (others == 0 || (s->moved % 16 == 0 && !fc_proceed(s->job, 0)) || fc_failed(s->job))
            return;
        double of_means = 4 * fc_sum_error(count, s->reach) / (double)count + DBL_MIN;
        next = decide(s, top, 2 * error / (double)others + of_means);
    }
}
