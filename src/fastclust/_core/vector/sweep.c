// Sweeps of float32 dot products, between some clusters and all the live ones, cut into
// tasks.
#include "base/threads.h"
#include "vector/band.h"

typedef struct {
    fc_sieve *sieve;
    fc_purpose purpose;
    fc_index n_rows, height, parts; // a task is `height` rows against one part of the columns
    fc_index step;
    fc_shortlist *lists;  // for each part, a list for each row
    fc_finding *findings; // likewise
    float *visitors;      // for each worker, room for a band in a frame that is not its own
} sweep;

static float *room_for_visitors(const fc_sieve *s, fc_index n_rows) {
    const fc_clusters *c = s->search.clusters;
    return s->frames > 1 ? FC_NEW(c->job, float, n_rows * c->points.d) : NULL;
}

static void open_band(const sweep *w, fc_band *b, float *limits, int worker) {
    const fc_index size = w->height * w->sieve->search.clusters->points.d;
    b->count = 0, b->limit = limits;
    b->visitors = w->visitors ? w->visitors + worker * size : NULL;
}

// At each step, blocks i and j meet if i + j is the step, modulo their number. So no two tasks
// share a list, and every pair of blocks meets once.
static void sweep_block_pair(void *context, fc_index task, int worker) {
    const sweep *w = context;
    fc_sieve *s = w->sieve;
    fc_index blocks = fc_chunks(s->columns, FC_BAND);
    fc_index partner = (w->step + blocks - task) % blocks;
    if (partner < task)
        return;
    fc_band b;
    open_band(w, &b, s->limit + task * FC_BAND, worker);
    fc_range rows = fc_chunk(task, FC_BAND, s->columns);
    for (fc_index column = rows.begin; column < rows.end; column++)
        fc_band_add(s, &b, column);
    fc_band_sweep(s, FC_MUTUAL, &b, fc_chunk(partner, FC_BAND, s->columns), worker);
}

static int hire(const fc_sieve *s, fc_index n_rows) {
    const fc_clusters *c = s->search.clusters;
    return fc_start_workers(c->job, 0.01 * (double)(n_rows + 8) *
                                        (double)(s->columns * (c->points.d + 16)));
}

static void sweep_all_pairs(fc_sieve *s) {
    fc_job *job = s->search.clusters->job;
    const fc_index blocks = fc_chunks(s->columns, FC_BAND);
    for (fc_index column = 0; column < s->columns; column++)
        fc_clear_list(&s->lists[s->slot[column]]), s->limit[column] = INFINITY;
    int workers = (int)fc_min(hire(s, FC_BAND), blocks);
    sweep w = {s, FC_MUTUAL, .height = FC_BAND,
               .visitors = room_for_visitors(s, workers * FC_BAND)};
    fc_expect(job, blocks * FC_BAND);
    for (; w.step < blocks && fc_proceed(job, 0); w.step++) {
        fc_parallel(job, workers, blocks, sweep_block_pair, &w);
        fc_advance(job, FC_BAND);
    }
}

static void sweep_part(void *context, fc_index task, int worker) {
    const sweep *w = context;
    fc_sieve *s = w->sieve;
    fc_index part = task % w->parts, strips = fc_chunks(s->columns, FC_STRIP);
    fc_range rows = fc_chunk(task / w->parts, w->height, w->n_rows);
    fc_range share = {part * strips / w->parts * FC_STRIP,
                      fc_min((part + 1) * strips / w->parts * FC_STRIP, s->columns)};
    float limits[FC_BAND];
    fc_band b;
    open_band(w, &b, limits, worker);
    for (fc_index k = rows.begin; k < rows.end; k++) {
        fc_index slot = s->queue[k];
        limits[b.count] = INFINITY;
        b.ceiling[b.count] = fc_lesser(s->ceiling[slot], fc_horizon(s->search.clusters, slot));
        fc_band_add(s, &b, s->column[slot]);
    }
    if (w->purpose == FC_EXACT) {
        b.findings = w->findings + part * w->n_rows + rows.begin;
        for (fc_index k = 0; k < b.count; k++)
            b.findings[k] = FC_NO_FINDING;
        fc_band_sweep(s, FC_EXACT, &b, share, worker);
    } else {
        b.lists = w->lists + part * w->n_rows + rows.begin;
        for (fc_index k = 0; k < b.count; k++)
            fc_clear_list(&b.lists[k]);
        fc_band_sweep(s, FC_LISTING, &b, share, worker);
    }
}

// Workers share out the rows if there are enough, and otherwise the columns too.
static sweep sweep_queue(fc_sieve *s, fc_purpose why, fc_index n_rows) {
    fc_job *job = s->search.clusters->job;
    int workers = hire(s, n_rows);
    fc_index bands = fc_chunks(n_rows, FC_BAND);
    fc_index parts = n_rows < 24 * workers ? workers : 1;
    if (parts == 1)
        bands = fc_round_up(bands, workers);
    fc_index height = fc_round_up(fc_chunks(n_rows, bands), FC_SCREEN_ROWS);
    float *visitors = room_for_visitors(s, workers * height);
    sweep w = {s, why, n_rows, height, parts, .visitors = visitors};
    if (why == FC_EXACT)
        w.findings = FC_NEW(job, fc_finding, parts * n_rows);
    else
        w.lists = FC_NEW(job, fc_shortlist, parts * n_rows);
    fc_parallel(job, workers, fc_chunks(n_rows, w.height) * parts, sweep_part, &w);
    return w;
}

static void list_queue(fc_sieve *s, fc_index count) {
    fc_job *job = s->search.clusters->job;
    sweep w = sweep_queue(s, FC_LISTING, count);
    for (fc_index k = 0; k < count && !fc_failed(job); k++) {
        fc_shortlist *list = &s->lists[s->queue[k]];
        *list = w.lists[k];
        for (fc_index part = 1; part < w.parts; part++) {
            const fc_shortlist *more = &w.lists[part * count + k];
            for (int i = 0; i < s->listed && more->entries[i] < INFINITY; i++)
                fc_enlist(list, s->listed, more->entries[i]);
        }
    }
}

void fc_sweep_shortlists(fc_sieve *s, fc_index count) {
    fc_job *job = s->search.clusters->job;
    const void *mark = fc_mark(job);
    if (2 * count > s->columns)
        sweep_all_pairs(s);
    else
        list_queue(s, count);
    fc_release(job, mark);
}

void fc_sweep_exactly(fc_sieve *s, fc_index count) {
    fc_clusters *c = s->search.clusters;
    const void *mark = fc_mark(c->job);
    sweep w = sweep_queue(s, FC_EXACT, count);
    for (fc_index k = 0; k < count && !fc_failed(c->job); k++) {
        fc_index slot = s->queue[k];
        fc_finding f = w.findings[k];
        for (fc_index part = 1; part < w.parts; part++) {
            fc_consider(&f, w.findings[part * count + k].best);
            f.runner_up = fc_lesser(w.findings[part * count + k].runner_up, f.runner_up);
        }
        if (f.best.value <= fc_horizon(c, slot))
            f.best.index = fc_rank(c, slot, f.best.index), fc_settle(c, slot, f);
        else
            c->reach[slot] = fc_horizon(c, slot);
    }
    fc_release(c->job, mark);
}
