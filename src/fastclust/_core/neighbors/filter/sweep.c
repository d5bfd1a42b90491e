// Sweeps of some queries, or of all the points, over all the columns, cut into tasks.
#include "base/threads.h"
#include "neighbors/filter/band.h"

enum { SCRATCH_BUDGET = 1 << 24 }; // bytes for each worker

// A new list reaches at most this far beyond its query's limit. That spares most of the
// insertions of a sweep that starts from infinity.
static const double LIST_HEADROOM = 1.3;

typedef struct {
    fc_filter_search *search;
    int workers;
    fc_index n_rows;
    fc_index height, parts; // a task is `height` rows against one part of the columns
    fc_index block, step;   // of a sweep of all pairs
    double *lists;          // for each part, a list for each row
    fc_inboxes inboxes;     // by column, in a sweep of all pairs

    // For each worker, room for `height` rows.
    char *spare_copies;
    fc_query *queries;
    char *scratch;
} sweep;

static sweep new_sweep(fc_filter_search *s, fc_index n_rows) {
    const fc_filter_state *f = s->filter;
    const double bytes = (double)(f->columns * (f->copy_size + 64));
    const int workers = fc_filter_workers(f, 0.0025 * (double)(n_rows + 8) * bytes);
    return (sweep){s, s->is_probe ? 1 : workers, n_rows, .parts = 1};
}

// Gives each worker about as many rows, in whole tiles.
static void cut_into_bands(sweep *w, fc_index tallest) {
    const fc_filter_state *f = w->search->filter;
    fc_index bands = fc_chunks(w->n_rows, tallest);
    if (w->parts == 1)
        bands = fc_round_up(bands, w->workers);
    w->height = fc_min(fc_round_up(fc_chunks(w->n_rows, bands), FC_FILTER_ROWS), tallest);
    if (f->n_origins > 1 || w->search->outside)
        w->spare_copies = FC_NEW(f->index->job, char, (w->workers * w->height * f->copy_size));
}

static void open_band(const sweep *w, fc_band *b, fc_purpose purpose, fc_inboxes rows,
                      int worker) {
    const fc_index size = w->height * w->search->filter->copy_size;
    b->search = w->search;
    b->purpose = purpose;
    b->worker = worker;
    b->spare_copies = w->spare_copies ? w->spare_copies + worker * size : NULL;
    b->count = 0;
    b->rows = rows;
    b->deliveries.count = 0;
}

static void clear_lists(const fc_filter_state *f, double *lists, fc_index count) {
    for (fc_index k = 0; k < count * f->list_length; k++)
        lists[k] = INFINITY;
}

// At step 0 each block meets itself, which sets its limits by points of its own origin. At each
// later step, blocks i and j meet if i + j is the step, modulo their number. So no two tasks
// share a list, and every pair of blocks meets once.
static void sweep_block_pair(void *context, fc_index task, int worker) {
    const sweep *w = context;
    fc_filter_state *f = w->search->filter;
    const fc_index blocks = fc_chunks(f->columns, w->block);
    const fc_index partner = w->step == 0 ? task : (w->step + blocks - task) % blocks;
    if (w->step > 0 && partner <= task)
        return;
    const fc_range rows = fc_chunk(task, w->block, f->columns);
    const fc_range columns = fc_chunk(partner, w->block, f->columns);
    for (fc_index first = rows.begin; first < rows.end; first += FC_BAND) {
        fc_band b;
        const fc_inboxes all = w->inboxes;
        open_band(w, &b, FC_LIST_BOTH,
                  (fc_inboxes){all.limit + first, all.count + first, all.bundle + first},
                  worker);
        b.columns = all;
        b.met = (w->step + 1) * w->block;
        for (fc_index column = first; column < fc_min(first + FC_BAND, rows.end); column++)
            fc_band_add(&b, f->point[column]);
        fc_band_sweep(&b, (fc_range){fc_max(first, columns.begin), columns.end});
    }
}

static void open_lists(void *context, fc_index task, int worker) {
    (void)worker;
    const sweep *w = context;
    fc_filter_state *f = w->search->filter;
    const fc_range columns = fc_chunk(task, w->block, f->columns);
    for (fc_index column = columns.begin; column < columns.end; column++) {
        const fc_index point = f->point[column];
        clear_lists(f, fc_list_of(w->search, point), 1);
        w->inboxes.count[column] = 0;
        f->limit[column] = INFINITY;
        f->listed_in[point] = f->generation;
        f->awaits_sweep[point] = false;
    }
}

static void close_lists(void *context, fc_index task, int worker) {
    (void)worker;
    const sweep *w = context;
    const fc_filter_state *f = w->search->filter;
    const fc_range columns = fc_chunk(task, w->block, f->columns);
    for (fc_index column = columns.begin; column < columns.end; column++)
        fc_close_list(f, fc_list_of(w->search, f->point[column]), w->inboxes, column);
}

void fc_list_all_pairs(fc_filter_search *s) {
    const fc_filter_state *f = s->filter;
    fc_job *job = f->index->job;
    const void *mark = fc_mark(job);
    sweep w = new_sweep(s, FC_BAND);
    w.inboxes = (fc_inboxes){f->limit, FC_NEW(job, int16_t, f->columns),
                             FC_NEW(job, fc_bundle, f->columns)};
    // Large blocks keep their lists in the cache, but each worker needs several at each step.
    w.block = FC_BAND * fc_clamp(f->columns / (16 * FC_BAND * w.workers), 1, 8);
    const fc_index blocks = fc_chunks(f->columns, w.block);
    w.workers = (int)fc_min(w.workers, blocks);
    w.n_rows = w.workers * FC_BAND;
    cut_into_bands(&w, FC_BAND);
    fc_expect(job, (blocks + 1) * w.block);
    fc_parallel(job, w.workers, blocks, open_lists, &w);
    for (; w.step <= blocks && fc_proceed(job, 0); w.step++) {
        fc_parallel(job, w.workers, blocks, sweep_block_pair, &w);
        fc_advance(job, w.block);
    }
    fc_parallel(job, w.workers, blocks, close_lists, &w);
    fc_release(job, mark);
}

static fc_range columns_of_part(const sweep *w, fc_index part) {
    const fc_index columns = w->search->filter->columns;
    return fc_chunk(part, fc_round_up(fc_chunks(columns, w->parts), FC_FILTER_COLUMNS),
                    columns);
}

static void list_part(void *context, fc_index task, int worker) {
    const sweep *w = context;
    const fc_filter_state *f = w->search->filter;
    const fc_index part = task % w->parts;
    const fc_range rows = fc_chunk(task / w->parts, w->height, w->n_rows);
    float limits[FC_BAND];
    int16_t counts[FC_BAND] = {0};
    fc_bundle bundles[FC_BAND];
    fc_band b;
    open_band(w, &b, FC_LIST_ROW, (fc_inboxes){limits, counts, bundles}, worker);
    for (fc_index k = rows.begin; k < rows.end; k++) {
        limits[b.count] = fc_float_limit(f, LIST_HEADROOM * w->search->queue[k].value);
        fc_band_add(&b, w->search->queue[k].index);
    }
    b.lists = w->lists + (part * w->n_rows + rows.begin) * f->list_length;
    clear_lists(f, b.lists, b.count);
    fc_band_sweep(&b, columns_of_part(w, part));
    for (fc_index k = 0; k < b.count; k++)
        fc_close_list(f, b.lists + k * f->list_length, b.rows, k);
}

// Workers share out the rows if there are enough, and otherwise the columns. A part without a
// row's own origin prunes poorly, so with several origins fewer rows are enough.
void fc_list_queue(fc_filter_search *s, fc_index count) {
    fc_filter_state *f = s->filter;
    fc_job *job = f->index->job;
    const int length = f->list_length;
    const void *mark = fc_mark(job);
    sweep w = new_sweep(s, count);
    w.parts = count < (f->n_origins > 1 ? 6 : 24) * w.workers ? w.workers : 1;
    cut_into_bands(&w, FC_BAND);
    w.lists = FC_NEW(job, double, (w.parts * count * length));
    if (!fc_parallel(job, w.workers, fc_chunks(count, w.height) * w.parts, list_part, &w))
        return;
    for (fc_index k = 0; k < count; k++) {
        double *list = fc_list_of(s, s->queue[k].index);
        memcpy(list, w.lists + k * length, (size_t)length * sizeof *list);
        for (fc_index part = 1; part < w.parts; part++) {
            const double *more = w.lists + (part * count + k) * length;
            for (int e = 0; e < length && more[e] < list[length - 1]; e++)
                fc_filter()->insert(list, length, more[e], INFINITY);
        }
        if (!s->outside) {
            f->listed_in[s->queue[k].index] = f->generation;
            f->awaits_sweep[s->queue[k].index] = false;
        }
    }
    fc_release(job, mark);
}

static void evaluate_band(void *context, fc_index task, int worker) {
    const sweep *w = context;
    const fc_filter_search *s = w->search;
    const fc_index stride = fc_scratch_stride(s->collector);
    const fc_range rows = fc_chunk(task, w->height, w->n_rows);
    float limits[FC_BAND];
    fc_band b;
    open_band(w, &b, FC_EVALUATE, (fc_inboxes){.limit = limits}, worker);
    b.queries = w->queries + worker * w->height;
    for (fc_index k = rows.begin; k < rows.end; k++) {
        fc_query *query = &b.queries[b.count];
        char *scratch = w->scratch + (worker * w->height + b.count) * stride;
        if (!fc_begin_query(query, s->collector, s->outside, s->queue[k].index, worker,
                            scratch))
            continue;
        query->limit = fc_lesser(s->queue[k].value, query->limit);
        fc_band_add(&b, s->queue[k].index);
    }
    fc_band_sweep(&b, (fc_range){0, s->filter->columns});
    for (fc_index k = 0; k < b.count && !fc_failed(s->filter->index->job); k++)
        fc_end_query(&b.queries[k], b.queries[k].limit);
}

static void evaluate_part(void *context, fc_index task, int worker) {
    const sweep *w = context;
    fc_query *query = &w->queries[task];
    float limit;
    fc_band b;
    open_band(w, &b, FC_EVALUATE, (fc_inboxes){.limit = &limit}, worker);
    b.queries = query;
    fc_band_add(&b, w->search->queue[0].index);
    fc_band_sweep(&b, columns_of_part(w, task));
}

// A lone search for the nearest has no visitor, so workers can share out the columns.
static void evaluate_one(fc_filter_search *s) {
    const fc_neighbor_index *index = s->filter->index;
    sweep w = new_sweep(s, 1);
    w.parts = w.workers;
    cut_into_bands(&w, 1);
    w.queries = FC_NEW(index->job, fc_query, w.parts);
    fc_query query;
    if (fc_failed(index->job) ||
        !fc_begin_query(&query, s->collector, s->outside, s->queue[0].index, 0, s->scratch))
        return;
    query.limit = fc_lesser(s->queue[0].value, query.limit);
    for (fc_index part = 0; part < w.parts; part++)
        w.queries[part] = query;
    if (!fc_parallel(index->job, w.workers, w.parts, evaluate_part, &w))
        return;
    for (const fc_query *part = w.queries; part < w.queries + w.parts; part++) {
        if (part->nearest.best.index != FC_NONE)
            fc_offer(index, &query, part->nearest.best);
        query.nearest.runner_up = fc_lesser(part->nearest.runner_up, query.nearest.runner_up);
    }
    fc_end_query(&query, query.limit);
}

void fc_sweep_exactly(fc_filter_search *s) {
    fc_job *job = s->filter->index->job;
    if (s->count == 1 && !s->collector->visit) {
        evaluate_one(s);
        return;
    }
    const fc_index stride = fc_scratch_stride(s->collector);
    sweep w = new_sweep(s, s->count);
    cut_into_bands(&w, fc_clamp(SCRATCH_BUDGET / (stride + 1), 1, FC_BAND));
    w.queries = FC_NEW(job, fc_query, (w.workers * w.height));
    w.scratch = FC_NEW(job, char, (w.workers * w.height * stride));
    fc_parallel(job, w.workers, fc_chunks(s->count, w.height), evaluate_band, &w);
}
