// Scores come from running sums, whose last bits depend on their history. They decide a move
// only where their error bound leaves no doubt, and splinter_ties.c decides the others.
#include "tree/splinter.h"

#include "base/best_two.h"
#include "base/threads.h"
#include "kernels/reductions.h"
#include "tree/splinter_ties.h"

// What one worker finds among its share of the members.
typedef struct fc_column_result {
    _Alignas(64) fc_best_two scores;
    double farthest;
} column_result;

fc_splinter fc_splinter_new(fc_job *job, const fc_source *source) {
    const int workers = fc_row_workers(job, source);
    return (fc_splinter){
        .job = job,
        .members = fc_block_new(job, source, source->n),
        .to_splinter = FC_NEW(job, double, source->n),
        .scores = FC_NEW(job, double, source->n),
        .row = FC_NEW(job, double, source->n),
        .workers = workers,
        .results = FC_NEW(job, column_result, workers),
        .ties = fc_tie_breaker_new(job, source->n),
    };
}

static fc_best_two best_two_scores(double *scores, fc_range columns) {
    double *part = scores + columns.begin;
    const fc_best best = fc_reductions()->least(part, fc_length(columns));
    if (best.index == FC_NONE)
        return FC_NO_BEST_TWO;
    part[best.index] = NAN; // hidden from the second search
    const double runner_up = fc_reductions()->least(part, fc_length(columns)).value;
    part[best.index] = best.value;
    return (fc_best_two){{best.value, columns.begin + best.index}, runner_up};
}

typedef struct {
    const fc_splinter *splinter;
    fc_index member;
    fc_index columns_a_task;
} move;

static void update_columns(void *context, fc_index task, int worker) {
    (void)worker;
    const move *m = context;
    const fc_splinter *s = m->splinter;
    const fc_range columns = fc_chunk(task, m->columns_a_task, s->members.count);
    double *restrict row = s->row;
    double *restrict to_splinter = s->to_splinter;
    double *restrict scores = s->scores;
    fc_block part = fc_block_tail(&s->members, columns.begin);
    part.count = fc_length(columns);
    fc_block_row(&part, s->members.ids[m->member], row + columns.begin);

    const double per_moved = 1 / (double)s->n_moved;
    const double per_other = 1 / (double)fc_max(s->members.count - s->n_moved - 1, 1);
    for (fc_index c = columns.begin; c < columns.end; c++) {
        to_splinter[c] += row[c];
        scores[c] = to_splinter[c] * per_moved - (s->totals[c] - to_splinter[c]) * per_other;
    }
    if (columns.begin <= m->member && m->member < columns.end)
        row[m->member] = -INFINITY; // its 0 would hide a diameter that is negative
    s->results[task].farthest = fc_reductions()->extent(row + columns.begin, part.count).high;
    s->results[task].scores = best_two_scores(scores, columns);
}

static fc_index workers_for_group(const fc_splinter *s) {
    if (s->workers == 1)
        return 1;
    fc_source group = *s->members.source;
    group.n = s->members.count;
    return fc_min(s->workers, fc_row_workers(s->job, &group));
}

// Moves a member to the splinter group, and returns the best new scores of the others.
static fc_best_two move_member(fc_splinter *s, fc_index member) {
    const fc_index count = s->members.count;
    s->totals[member] = NAN;
    s->n_moved++;
    fc_advance(s->job, count - 2 * s->n_moved + 1); // the change in the pairs that lie apart

    move m = {s, member, fc_round_up(fc_chunks(count, workers_for_group(s)), FC_PANEL)};
    const fc_index tasks = fc_chunks(count, m.columns_a_task);
    fc_best_two scores = FC_NO_BEST_TWO;
    if (!fc_parallel(s->job, (int)tasks, tasks, update_columns, &m))
        return scores;
    for (fc_index task = 0; task < tasks; task++) {
        s->diameter = fc_greater(s->results[task].farthest, s->diameter);
        scores = fc_best_two_merge(scores, s->results[task].scores);
    }
    return scores;
}

// The member to move next, or FC_NONE, given that no score is off by more than `error`.
static fc_index next_member(fc_splinter *s, fc_best_two scores, double error) {
    const bool surely_moves = s->n_moved == 0 || scores.best.value < -error;
    if (!surely_moves && scores.best.value > error)
        return FC_NONE;
    const double cutoff = scores.best.value + 2 * error;
    if (surely_moves && scores.runner_up > cutoff)
        return scores.best.index;
    return fc_break_tie(s, cutoff);
}

// Distances that were finite when they were summed can only have gone bad by being overwritten.
static void require_two_parts(const fc_splinter *s) {
    fc_index marked = 0;
    for (fc_index c = 0; c < s->members.count; c++)
        marked += s->totals[c] != s->totals[c];
    if (s->n_moved == 0 || marked != s->n_moved || !isfinite(s->diameter))
        fc_fail(s->job, FC_CHANGED);
}

void fc_splinter_grow(fc_splinter *s) {
    const fc_index count = s->members.count;
    s->n_moved = 0;
    s->diameter = -INFINITY;
    for (fc_index c = 0; c < count; c++) {
        s->to_splinter[c] = 0;
        s->scores[c] = -s->totals[c];
    }
    const double fresh_error = fc_sum_error(count, s->max_distance);
    const double error_of_sums = s->total_error + fresh_error;
    const double error_of_means = 4 * fresh_error / (double)count + DBL_MIN;

    fc_index member = 0; // of two members, the lower row leaves
    if (count > 2)
        member =
            next_member(s, best_two_scores(s->scores, (fc_range){0, count}), error_of_sums);
    const double row_cost = (double)count * (1 + fc_source_cost(s->members.source));
    double unpolled = 0;
    while (member != FC_NONE) {
        const fc_best_two scores = move_member(s, member);
        const fc_index others = count - s->n_moved - 1; // that a member leaves behind
        fc_proceed_after(s->job, 0, row_cost, &unpolled);
        if (others == 0 || fc_failed(s->job))
            break;
        member = next_member(s, scores, 2 * error_of_sums / (double)others + error_of_means);
    }
    require_two_parts(s);
}
