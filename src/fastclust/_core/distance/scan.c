#include "distance/scan.h"

#include "base/threads.h"
#include "distance/block.h"
#include "kernels/reductions.h"

enum { GROUP = 8 }; // rows in a tile, few enough to stay in the first-level cache

typedef struct {
    fc_job *job;
    const fc_source *source;
    fc_visitor *visit;
    void *context;
    fc_index height, width;
    fc_block *blocks;
    double *tiles;
} scan;

static void scan_stored(const scan *s, int worker, fc_range task_rows, double *tile) {
    const fc_source *source = s->source;
    for (fc_index i = task_rows.begin; i < task_rows.end; i++) {
        const fc_index start = fc_stored_row(source, i), n = source->n;
        const fc_index width = source->is_float32 ? s->width : n;
        for (fc_index j = i + 1; j < n; j += width) {
            fc_range columns = {j, fc_min(j + width, n)};
            s->visit(s->context, worker, i, columns,
                     fc_stored_run(source, start + j, fc_length(columns), tile));
        }
    }
}

static void scan_computed(const scan *s, int worker, fc_range task_rows, double *tile) {
    fc_block *block = &s->blocks[worker];
    const fc_index group = fc_min(GROUP, fc_rows_per_read(s->source, s->width));
    const double group_cost = (double)(group * s->width) * s->source->metric.cost;
    double unpolled = 0;
    for (fc_index j = task_rows.begin; j < s->source->n; j += s->width) {
        fc_index end = fc_min(j + s->width, s->source->n),
                 last = fc_min(task_rows.end, end - 1);
        fc_block_span(block, (fc_range){j, end});
        for (fc_index first = task_rows.begin; first < last; first += group) {
            if (!fc_proceed_after(s->job, worker, group_cost, &unpolled))
                return;
            fc_range rows = {first, fc_min(first + group, last)};
            fc_block part = fc_block_tail(block, fc_max(first - j, 0) / FC_PANEL * FC_PANEL);
            fc_block_read(&part, rows, tile, s->width);
            for (fc_index i = rows.begin; i < rows.end; i++) {
                fc_index from = fc_max(i + 1, j);
                s->visit(s->context, worker, i, (fc_range){from, end},
                         tile + (i - first) * s->width + (from - part.ids[0]));
            }
        }
    }
}

static void scan_task(void *context, fc_index task, int worker) {
    const scan *s = context;
    fc_index n = s->source->n;
    fc_range task_rows = fc_chunk(task, s->height, n - 1);
    double *tile = s->tiles + worker * GROUP * s->width;
    if (s->source->stored)
        scan_stored(s, worker, task_rows, tile);
    else
        scan_computed(s, worker, task_rows, tile);
    fc_advance(s->job, fc_pairs(n - task_rows.begin) - fc_pairs(n - task_rows.end));
}

int fc_scan_workers(fc_job *job, const fc_source *source) {
    return fc_start_workers(job, (double)fc_pairs(source->n) *
                                     (source->stored ? 0.4 : source->metric.cost));
}

void fc_scan(fc_job *job, const fc_source *source, int workers, fc_visitor *visit,
             void *context) {
    scan s = {job, source, visit, context, .width = fc_block_width(source)};
    const fc_index least_tasks = source->metric.sparse ? 16 : 128; // to share among workers
    s.height =
        fc_min(fc_block_height(source), fc_round_up(1 + source->n / least_tasks, FC_PANEL));
    const void *mark = fc_mark(job);
    s.blocks = FC_NEW(job, fc_block, workers);
    s.tiles = FC_NEW(job, double, workers * GROUP * s.width);
    for (int w = 0; w < workers && !fc_failed(job); w++)
        s.blocks[w] = fc_block_new(job, source, s.width);
    fc_expect(job, fc_pairs(source->n));
    fc_parallel(job, workers, fc_chunks(source->n - 1, s.height), scan_task, &s);
    fc_release(job, mark);
}

// About one row's distances to the later rows.
typedef struct {
    fc_best least;
    double greatest;
    fc_index first_not_finite;
} row_summary;

typedef struct {
    fc_job *job;
    row_summary *rows;
    bool allows_infinity;
    const bool *is_listed; // NULL if all pairs count
    fc_pair_rule rule;
} validation;

// Stored values are read twice, and another thread may have changed them in between.
static void summarize(void *context, int worker, fc_index row, fc_range columns,
                      const double *values) {
    (void)worker;
    const validation *v = context;
    row_summary *summary = &v->rows[row];
    const fc_index count = fc_length(columns);
    const fc_extent extent = fc_reductions()->extent(values, count);
    summary->greatest = fc_greater(extent.high, summary->greatest);
    if (extent.low < summary->least.value) {
        const fc_index at = fc_reductions()->find(values, count, extent.low);
        if (at == FC_NONE)
            fc_fail(v->job, FC_CHANGED);
        summary->least = (fc_best){extent.low, columns.begin + at};
    }
    if (extent.finite || summary->first_not_finite != FC_NONE)
        return;
    fc_index c = 0;
    while (c < count && (v->allows_infinity ? values[c] > -INFINITY : isfinite(values[c])))
        c++;
    if (c < count)
        summary->first_not_finite = columns.begin + c;
    else if (!v->allows_infinity)
        fc_fail(v->job, FC_CHANGED);
}

static void summarize_listed(void *context, int worker, fc_index row, fc_range columns,
                             const double *values) {
    const validation *v = context;
    const int needed = (int)v->rule - v->is_listed[row];
    fc_index first = columns.begin; // of a run of pairs that count
    for (fc_index j = first; j <= columns.end; j++) {
        if (j < columns.end && v->is_listed[j] >= needed)
            continue;
        if (first < j)
            summarize(context, worker, row, (fc_range){first, j},
                      values + (first - columns.begin));
        first = j + 1;
    }
}

static void blame(fc_job *job, fc_status status, fc_index i, fc_index j) {
    job->culprits[0] = i;
    job->culprits[1] = j;
    fc_fail(job, status);
}

static bool validate(validation v, const fc_source *source, bool squared, fc_best *nearest) {
    fc_job *job = v.job;
    const fc_index n = source->n;
    row_summary *found = FC_NEW(job, row_summary, n);
    if (fc_failed(job))
        return false;
    for (fc_index i = 0; i < n; i++)
        found[i] = (row_summary){FC_NO_BEST, 0, FC_NONE};
    v.rows = found;
    fc_scan(job, source, fc_scan_workers(job, source),
            v.is_listed ? summarize_listed : summarize, &v);

    fc_best lowest = FC_NO_BEST;
    double greatest = 0;
    for (fc_index i = 0; i < n - 1 && !fc_failed(job); i++) {
        if (found[i].first_not_finite != FC_NONE)
            blame(job, FC_NOT_FINITE, i, found[i].first_not_finite);
        lowest = fc_better((fc_best){found[i].least.value, i}, lowest);
        greatest = fc_greater(found[i].greatest, greatest);
        if (nearest)
            nearest[i] = found[i].least;
    }
    if (squared && !fc_failed(job) && lowest.value < -1e-3 * greatest)
        blame(job, FC_NEGATIVE, lowest.index, found[lowest.index].least.index);
    return lowest.value < 0;
}

bool fc_validate(fc_job *job, const fc_source *source, bool squared, fc_best *nearest) {
    return validate((validation){.job = job}, source, squared, nearest);
}

void fc_validate_among(fc_job *job, const fc_source *source, const fc_index *points,
                       fc_index count, fc_pair_rule rule) {
    bool *is_listed = count < source->n ? FC_ZEROS(job, bool, source->n) : NULL;
    for (fc_index i = 0; is_listed && i < count; i++)
        is_listed[points[i]] = true;
    validate((validation){.job = job, .is_listed = is_listed, .rule = rule}, source, true,
             NULL);
}

void fc_validate_allowing_infinity(fc_job *job, const fc_source *source) {
    validate((validation){.job = job, .allows_infinity = true}, source, false, NULL);
}
