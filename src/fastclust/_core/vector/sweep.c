// Sweeps of float32 dot products, between some clusters and all the live ones.
#include "base/team.h"
#include "vector/sieve.h"

enum { BLOCK = 3 * FC_STRIP }; // rows in a task; a multiple of FC_SCREEN_ROWS

static const float NO_LIMITS[FC_STRIP];

// Finite, and normal: a processor that flushes subnormal numbers would lose an entry's slot.
FC_INLINE float as_bound(float estimate, float lightness) {
    float bound = estimate / lightness;
    bound = bound < FLT_MAX ? bound : FLT_MAX;
    return bound >= FLT_MIN ? bound : -FLT_MIN;
}

FC_INLINE double insert(double *entries, int count, double entry) {
    for (int k = count - 1; k > 0; k--)
        entries[k] = fc_greater(entries[k - 1], fc_lesser(entries[k], entry));
    entries[0] = fc_lesser(entries[0], entry);
    return entries[count - 1];
}

// Returns the list's new last bound.
FC_INLINE float enlist(const fc_sieve *s, fc_shortlist *list, double entry) {
    double last = s->listed == FC_SHORT_LIST ? insert(list->entries, FC_SHORT_LIST, entry)
                                             : insert(list->entries, FC_LONG_LIST, entry);
    return (float)fc_entry_bound(last);
}

static void clear_list(fc_shortlist *list) {
    for (int k = 0; k < FC_LONG_LIST; k++)
        list->entries[k] = INFINITY;
}

// Rows meet columns in one of three ways.
typedef enum {
    MUTUAL, // the rows are columns too, and each pair is listed on both sides
    LISTING,
    EXACT,
} purpose;

typedef struct {
    fc_sieve *sieve;
    purpose purpose;
    fc_index n_rows, height, parts; // a task is `height` rows against one part of the columns
    fc_index step;
    fc_shortlist *lists;  // for each part, a list for each row
    fc_finding *findings; // likewise
} sweep;

// Up to BLOCK rows, and what their searches have found.
typedef struct {
    fc_index count;
    int32_t column[BLOCK], label[BLOCK];
    const float *coordinates[BLOCK];
    float floor[BLOCK], lightness[BLOCK], *limit;
    fc_shortlist *lists;
    fc_finding *findings;
} band;

static void add_row(const fc_sieve *s, band *b, fc_index column) {
    fc_index k = b->count++;
    b->column[k] = (int32_t)column, b->label[k] = s->label ? s->label[column] : 0;
    b->coordinates[k] = s->rows + s->slot[column] * s->search.clusters->points.d;
    b->floor[k] = s->floor[column], b->lightness[k] = s->lightness[column];
}

FC_INLINE void take_hit(fc_sieve *s, purpose why, band *b, fc_index row, fc_index column,
                        float estimate) {
    if (why == MUTUAL ? column <= b->column[row] : column == b->column[row])
        return;
    int32_t slot = s->slot[b->column[row]], other = s->slot[column];
    float bound = as_bound(estimate, b->lightness[row] + s->lightness[column]);
    if (why == MUTUAL) {
        b->limit[row] = enlist(s, &s->lists[slot], fc_entry(bound, other));
        s->limit[column] = enlist(s, &s->lists[other], fc_entry(bound, slot));
    } else if (why == LISTING) {
        b->limit[row] = enlist(s, &b->lists[row], fc_entry(bound, other));
    } else if (bound <= b->limit[row]) {
        fc_sieve_try(s, slot, other, &b->findings[row]);
        float limit = (float)(b->findings[row].best.value * s->unit);
        b->limit[row] = limit < b->limit[row] ? limit : b->limit[row];
    }
}

FC_INLINE void sweep_band(fc_sieve *s, purpose why, band *b, fc_range strips, int worker) {
    const fc_clusters *c = s->search.clusters;
    const fc_index d = c->points.d;
    fc_hit hits[FC_SCREEN_ROWS * FC_STRIP];
    for (fc_index strip = strips.begin, work = 0; strip < strips.end; strip++) {
        fc_index at = strip * FC_STRIP;
        fc_screen_terms columns = {s->floor + at, s->lightness + at,
                                   why == MUTUAL ? s->limit + at : NO_LIMITS,
                                   s->label ? s->label + at : NULL};
        for (fc_index r = 0; r < b->count; r += FC_SCREEN_ROWS) {
            if (why == MUTUAL && b->column[r] >= at + FC_STRIP)
                break;
            fc_screen_terms rows = {b->floor + r, b->lightness + r, b->limit + r, b->label + r};
            int n_rows = (int)fc_min(b->count - r, FC_SCREEN_ROWS);
            int count = fc_screen()->screen(b->coordinates + r, n_rows, rows,
                                            s->panels + at * d, columns, d, hits);
            for (const fc_hit *hit = hits; hit < hits + count; hit++)
                take_hit(s, why, b, r + hit->row, at + hit->column, hit->estimate);
            if ((work += (8 + count) * d) > 1 << 18 && (work = 0, !fc_proceed(c->job, worker)))
                return;
        }
    }
}

// At each step, blocks i and j meet if i + j is the step, modulo their number. So no two tasks
// share a list, and every pair of blocks meets once.
static void sweep_block_pair(void *context, fc_index task, int worker) {
    const sweep *w = context;
    fc_sieve *s = w->sieve;
    fc_index blocks = fc_chunks(s->columns, BLOCK);
    fc_index partner = (w->step + blocks - task) % blocks;
    if (partner < task)
        return;
    band b;
    b.count = 0, b.limit = s->limit + task * BLOCK;
    fc_range rows = fc_chunk(task, BLOCK, s->columns);
    for (fc_index column = rows.begin; column < rows.end; column++)
        add_row(s, &b, column);
    fc_range strips = fc_chunk(partner, BLOCK / FC_STRIP, fc_chunks(s->columns, FC_STRIP));
    sweep_band(s, MUTUAL, &b, strips, worker);
}

static int hire(const fc_sieve *s, fc_index n_rows) {
    const fc_clusters *c = s->search.clusters;
    return fc_hire(c->job,
                   0.01 * (double)(n_rows + 8) * (double)(s->columns * (c->points.d + 16)));
}

static void sweep_all_pairs(fc_sieve *s) {
    fc_job *job = s->search.clusters->job;
    const fc_index blocks = fc_chunks(s->columns, BLOCK);
    for (fc_index column = 0; column < s->columns; column++)
        clear_list(&s->lists[s->slot[column]]), s->limit[column] = INFINITY;
    sweep w = {s, .purpose = MUTUAL};
    int workers = hire(s, BLOCK);
    fc_expect(job, blocks * BLOCK);
    for (; w.step < blocks && fc_proceed(job, 0); w.step++) {
        fc_parallel(job, workers, blocks, sweep_block_pair, &w);
        fc_advance(job, BLOCK);
    }
}

static void sweep_part(void *context, fc_index task, int worker) {
    const sweep *w = context;
    fc_sieve *s = w->sieve;
    fc_index part = task % w->parts, strips = fc_chunks(s->columns, FC_STRIP);
    fc_range rows = fc_chunk(task / w->parts, w->height, w->n_rows);
    fc_range share = {part * strips / w->parts, (part + 1) * strips / w->parts};
    float limits[BLOCK];
    band b;
    b.count = 0, b.limit = limits;
    for (fc_index k = rows.begin; k < rows.end; k++) {
        double horizon =
            w->purpose == EXACT ? fc_horizon(s->search.clusters, s->queue[k]) : DBL_MAX;
        limits[b.count] = horizon < FLT_MAX / s->unit ? (float)(horizon * s->unit) : INFINITY;
        add_row(s, &b, s->column[s->queue[k]]);
    }
    if (w->purpose == EXACT) {
        b.findings = w->findings + part * w->n_rows + rows.begin;
        for (fc_index k = 0; k < b.count; k++)
            b.findings[k] = FC_NO_FINDING;
        sweep_band(s, EXACT, &b, share, worker);
    } else {
        b.lists = w->lists + part * w->n_rows + rows.begin;
        for (fc_index k = 0; k < b.count; k++)
            clear_list(&b.lists[k]);
        sweep_band(s, LISTING, &b, share, worker);
    }
}

// Workers share out the rows if there are enough, and otherwise the columns too.
static sweep sweep_queue(fc_sieve *s, purpose why, fc_index n_rows) {
    fc_job *job = s->search.clusters->job;
    int workers = hire(s, n_rows);
    fc_index bands = fc_chunks(n_rows, BLOCK);
    fc_index parts = n_rows < 24 * workers ? workers : 1;
    if (parts == 1)
        bands = fc_round_up(bands, workers);
    sweep w = {s,
               why,
               n_rows,
               fc_round_up(fc_chunks(n_rows, bands), FC_SCREEN_ROWS),
               parts,
               0,
               why == EXACT ? NULL : FC_NEW(job, fc_shortlist, parts * n_rows),
               why == EXACT ? FC_NEW(job, fc_finding, parts * n_rows) : NULL};
    fc_parallel(job, workers, fc_chunks(n_rows, w.height) * parts, sweep_part, &w);
    return w;
}

void fc_sweep_shortlists(fc_sieve *s, fc_index count) {
    fc_job *job = s->search.clusters->job;
    fc_columns_tidy(s, count);
    if (2 * count > s->columns) {
        sweep_all_pairs(s);
        return;
    }
    const void *mark = fc_mark(job);
    sweep w = sweep_queue(s, LISTING, count);
    for (fc_index k = 0; k < count && !fc_failed(job); k++) {
        fc_shortlist *list = &s->lists[s->queue[k]];
        *list = w.lists[k];
        for (fc_index part = 1; part < w.parts; part++) {
            const fc_shortlist *more = &w.lists[part * count + k];
            for (int i = 0; i < s->listed && more->entries[i] < INFINITY; i++)
                enlist(s, list, more->entries[i]);
        }
    }
    fc_release(job, mark);
}

void fc_sweep_exactly(fc_sieve *s, fc_index count) {
    fc_clusters *c = s->search.clusters;
    const void *mark = fc_mark(c->job);
    sweep w = sweep_queue(s, EXACT, count);
    for (fc_index k = 0; k < count && !fc_failed(c->job); k++) {
        fc_index slot = s->queue[k];
        fc_finding f = w.findings[k];
        for (fc_index part = 1; part < w.parts; part++) {
            fc_consider(&f, w.findings[part * count + k].best);
            f.runner_up = fc_lesser(w.findings[part * count + k].runner_up, f.runner_up);
        }
        if (f.best.value <= fc_horizon(c, slot))
            f.best.index ^= slot, fc_settle(c, slot, f);
        else
            c->reach[slot] = fc_horizon(c, slot);
    }
    fc_release(c->job, mark);
}
