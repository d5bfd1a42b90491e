// Sweeps of float32 dot products over all the live clusters.
//
// With x and y the rounded centroids, the squared gap is |x|^2 + |y|^2 - 2 x . y. A cluster's
// floor is its |x|^2 plus its spread, less enough to cover every rounding on the way, so that
// each estimate is a lower bound on the float64 cost. docs/large.md has the proof.
#include "base/sort.h"
#include "base/team.h"
#include "vector/sieve.h"

enum {
    RUN = 64,
    CENTRE_SAMPLE = 15,
    BLOCK = 3 * FC_STRIP, // rows in a task; a multiple of FC_SCREEN_ROWS
};

static const float NO_LIMITS[FC_STRIP];

// Its bounds are 0 where the true ones are negative, and finite where they overflow.
FC_INLINE float as_bound(float estimate, float lightness) {
    return (float)fc_lesser(fc_greater(estimate / lightness, 0), FLT_MAX);
}

static void round_slot(fc_sieve *s, fc_index slot) {
    const fc_clusters *c = s->search.clusters;
    const fc_index d = c->points.d;
    fc_centroid x = fc_sieve_centroid(s, slot);
    double length =
        fc_screen()->narrow(x.anchor, x.offset, s->centre, s->scale, d, s->rows + slot * d);
    double spread = c->component ? 0 : c->spread[slot];
    double offset =
        x.offset == s->zeros ? 0 : fc_screen()->gap(x.offset, NULL, s->zeros, NULL, d);
    double error = (double)(d + 32) * 0x1p-24;
    s->floors[slot] =
        (float)((1 - error / (1 - error)) * (length + spread * s->scale * s->scale) -
                0x1p-72 * offset * s->scale * s->scale - 0x1p-80);
}

static void pack_column(fc_sieve *s, fc_index column) {
    const fc_clusters *c = s->search.clusters;
    const fc_index d = c->points.d, panel = fc_screen()->panel;
    const bool is_real = column < s->columns;
    const fc_index slot = s->slot[is_real ? column : 0];
    float *to = s->panels + (column - column % panel) * d + column % panel;
    for (fc_index k = 0; k < d; k++)
        to[k * panel] = s->rows[slot * d + k];
    s->floor[column] = is_real ? s->floors[slot] : NAN;
    s->lightness[column] = c->component ? 1 : (float)(c->lightness[slot] / s->lightest);
    if (is_real)
        s->column[slot] = (int32_t)column;
}

static void pack_strip(void *context, fc_index task, int worker) {
    (void)worker;
    for (fc_index column = task * FC_STRIP; column < (task + 1) * FC_STRIP; column++)
        pack_column(context, column);
}

static void run(fc_sieve *s, fc_task *task, void *context, fc_index count) {
    const fc_clusters *c = s->search.clusters;
    int workers = fc_hire(c->job, 0.5 * (double)(count * c->points.d));
    fc_parallel(c->job, workers, fc_chunks(count, RUN), task, context);
}

// Drops the dead columns, once they cost more than that does, and notes the components.
static void tidy(fc_sieve *s, fc_index n_rows) {
    const fc_clusters *c = s->search.clusters;
    if (c->component) {
        for (fc_index k = 0; k < s->columns; k++)
            s->label[k] = (int32_t)c->component[s->slot[k]];
    } else if ((s->columns - fc_live(c)) * fc_max(n_rows, 1024) >
               64 * (s->columns + FC_STRIP)) {
        fc_index kept = 0;
        for (fc_index k = 0; k < s->columns; k++) {
            s->slot[kept] = s->slot[k];
            kept += c->born[s->slot[k]] != FC_DEAD;
        }
        s->columns = kept;
        run(s, pack_strip, s, kept);
    }
}

void fc_sweep_update(fc_sieve *s, fc_pair pair) {
    round_slot(s, pair.kept);
    pack_column(s, s->column[pair.kept]);
    s->floor[s->column[pair.gone]] = NAN;
}

// The error grows with the distance from the centre. A median is not dragged off by outliers.
static void choose_centre(fc_sieve *s) {
    const fc_clusters *c = s->search.clusters;
    for (fc_index k = 0; k < c->points.d; k++) {
        fc_best sample[CENTRE_SAMPLE];
        for (fc_index i = 0; i < CENTRE_SAMPLE; i++)
            sample[i] = (fc_best){fc_anchor(c, i * c->count / CENTRE_SAMPLE)[k], i};
        fc_sort(c->job, sample, CENTRE_SAMPLE);
        s->centre[k] = sample[CENTRE_SAMPLE / 2].value;
    }
}

static void measure_slots(void *context, fc_index task, int worker) {
    (void)worker;
    fc_sieve *s = context;
    const fc_clusters *c = s->search.clusters;
    fc_range slots = fc_chunk(task, RUN, c->count);
    for (fc_index slot = slots.begin; slot < slots.end; slot++)
        c->reach[slot] =
            fc_screen()->gap(fc_anchor(c, slot), NULL, s->centre, NULL, c->points.d);
}

static void round_slots(void *context, fc_index task, int worker) {
    (void)worker;
    fc_sieve *s = context;
    fc_range slots = fc_chunk(task, RUN, s->search.clusters->count);
    for (fc_index slot = slots.begin; slot < slots.end; slot++)
        round_slot(s, slot);
}

void fc_sweep_open(fc_sieve *s) {
    fc_clusters *c = s->search.clusters;
    fc_job *job = c->job;
    const fc_index n = c->count, d = c->points.d, room = fc_round_up(n, FC_STRIP);
    s->centre = FC_NEW(job, double, d);
    s->rows = FC_NEW(job, float, n *d), s->panels = FC_NEW(job, float, room *d);
    s->floors = FC_NEW(job, float, n), s->floor = FC_NEW(job, float, room);
    s->lightness = FC_NEW(job, float, room), s->limit = FC_ZEROS(job, float, room);
    s->column = FC_NEW(job, int32_t, n), s->slot = FC_ZEROS(job, int32_t, n);
    s->label = c->component ? FC_ZEROS(job, int32_t, room) : NULL;
    if (fc_failed(job))
        return;
    choose_centre(s);
    run(s, measure_slots, s, n);

    double longest = 0x1p-800;
    s->lightest = c->component ? 0.5 : 0;
    uint64_t state = 0;
    for (fc_index slot = 0; slot < n; slot++) {
        longest = fc_greater(c->reach[slot], longest), c->reach[slot] = 0;
        if (!c->component)
            s->lightest = fc_greater(c->lightness[slot], s->lightest);
        // In sorted data each column would beat all before it, so they are shuffled.
        state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        fc_index place = (fc_index)((state >> 32) * (uint64_t)(slot + 1) >> 32);
        s->slot[slot] = s->slot[place], s->slot[place] = (int32_t)slot;
    }
    s->scale = ldexp(1, 12 - ilogb(longest) / 2);
    s->unit = s->scale * s->scale * s->lightest;
    s->columns = n;
    run(s, round_slots, s, n);
    run(s, pack_strip, s, n);
}

// Returns the list's new last bound.
FC_INLINE float enlist(fc_shortlist *list, float bound, int32_t slot) {
    int k = FC_LISTED - 1;
    if (bound >= list->bound[k])
        return list->bound[k];
    for (; k > 0 && bound < list->bound[k - 1]; k--)
        list->bound[k] = list->bound[k - 1], list->slot[k] = list->slot[k - 1];
    list->bound[k] = bound, list->slot[k] = slot;
    return list->bound[FC_LISTED - 1];
}

static void clear_list(fc_shortlist *list) {
    for (int k = 0; k < FC_LISTED; k++)
        list->bound[k] = INFINITY;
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
                        float estimate, int worker) {
    if (why == MUTUAL ? column <= b->column[row] : column == b->column[row])
        return;
    int32_t slot = s->slot[b->column[row]], other = s->slot[column];
    float bound = as_bound(estimate, b->lightness[row] + s->lightness[column]);
    if (why == MUTUAL) {
        b->limit[row] = enlist(&s->lists[slot], bound, other);
        s->limit[column] = enlist(&s->lists[other], bound, slot);
    } else if (why == LISTING) {
        b->limit[row] = enlist(&b->lists[row], bound, other);
    } else if (bound <= b->limit[row]) {
        fc_sieve_try(s, slot, other, &b->findings[row], worker);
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
                take_hit(s, why, b, r + hit->row, at + hit->column, hit->estimate, worker);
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
    tidy(s, count);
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
            for (int i = 0; i < FC_LISTED && more->bound[i] < INFINITY; i++)
                enlist(list, more->bound[i], more->slot[i]);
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
