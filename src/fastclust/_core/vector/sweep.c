// Sweeps of float32 dot products, between some clusters and all the live ones.
#include "base/team.h"
#include "vector/sieve.h"

enum { BLOCK = 3 * FC_STRIP }; // rows in a task; a multiple of FC_SCREEN_ROWS

static const float NO_LIMITS[FC_STRIP];

// Finite, and normal: a processor that flushes subnormal numbers would lose an entry's slot.
FC_INLINE float as_bound(float bound) {
    bound = bound < FLT_MAX ? bound : FLT_MAX;
    return bound >= FLT_MIN ? bound : -FLT_MIN;
}

FC_INLINE double insert(double *entries, int count, double entry) {
    for (int k = count - 1; k > 0; k--)
        entries[k] = fc_greater(entries[k - 1], fc_lesser(entries[k], entry));
    entries[0] = fc_lesser(entries[0], entry);
    return entries[count - 1];
}

// Returns a limit just under the list's last bound, so that estimates that tie do not pass.
FC_INLINE float enlist(const fc_sieve *s, fc_shortlist *list, double entry) {
    double last = s->listed == FC_SHORT_LIST ? insert(list->entries, FC_SHORT_LIST, entry)
                                             : insert(list->entries, FC_LONG_LIST, entry);
    return (float)fc_entry_bound(last) * (1 - 0x1p-23f);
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
    float *visitors;      // for each worker, room for a band in a frame that is not its own
} sweep;

// Up to BLOCK rows, and what their searches have found.
typedef struct {
    fc_index count;
    int32_t column[BLOCK], label[BLOCK];
    const float *coordinates[BLOCK];
    float floor[BLOCK], lightness[BLOCK], *limit;
    fc_shortlist *lists;
    fc_finding *findings;
    double ceiling[BLOCK]; // in an exact sweep, the cost above which nothing matters
    double base[BLOCK];    // NaN, or else the floor is this less the ceiling, and the limit 0
} band;

static void add_row(const fc_sieve *s, band *b, fc_index column) {
    fc_index k = b->count++;
    b->column[k] = (int32_t)column, b->label[k] = s->label ? s->label[column] : 0;
    b->lightness[k] = s->lightness[column];
}

static void lower_ceiling(const fc_sieve *s, band *b, fc_index row, double cost) {
    b->ceiling[row] = fc_lesser(cost, b->ceiling[row]);
    if (isnan(b->base[row]))
        b->limit[row] = (float)(b->ceiling[row] * s->unit);
    else
        b->limit[row] = 0,
        b->floor[row] = (float)(b->base[row] - b->ceiling[row] * s->scale * s->scale);
}

// Seen from afar, the points of a frame are at distances that float32 cannot tell apart. But
// their products with the row err only by its length times the frame's radius, and the large
// terms can cancel in float64 beforehand.
static double base_of_visitor(const fc_sieve *s, double square, double radius, double ceiling) {
    const double error = fc_screen_error(s->search.clusters->points.d), length = sqrt(square);
    if (length > (1 + error) * (radius + s->scale * sqrt(ceiling)))
        return INFINITY;
    return square - error * (fc_lesser(square, 2 * length * radius) + 0x1p-27 * square);
}

static void enter_frame(const sweep *w, band *b, fc_index frame, int worker) {
    const fc_sieve *s = w->sieve;
    const fc_clusters *c = s->search.clusters;
    for (fc_index k = 0; k < b->count; k++) {
        const fc_index slot = s->slot[b->column[k]];
        b->base[k] = NAN;
        if (s->frame[slot] == frame) {
            b->coordinates[k] = s->rows + slot * c->points.d;
            b->floor[k] = s->floor[b->column[k]];
        } else {
            float *room = w->visitors + (worker * w->height + k) * c->points.d;
            double square = fc_sieve_round(s, slot, frame, room);
            b->coordinates[k] = room;
            b->floor[k] = isnan(s->floor[b->column[k]]) ? NAN : fc_sieve_floor(s, slot, square);
            if (w->purpose == EXACT && c->component)
                b->base[k] = base_of_visitor(s, square, s->radii[frame], b->ceiling[k]);
        }
        if (w->purpose == EXACT)
            lower_ceiling(s, b, k, INFINITY);
    }
}

FC_INLINE void take_hit(fc_sieve *s, purpose why, band *b, fc_index row, fc_index column,
                        float estimate, int worker) {
    if (why == MUTUAL ? column <= b->column[row] : column == b->column[row])
        return;
    int32_t slot = s->slot[b->column[row]], other = s->slot[column];
    float bound = as_bound(estimate / (b->lightness[row] + s->lightness[column]));
    // A list of vague bounds would settle nothing, and be made anew for every search.
    if (why != EXACT && estimate < s->blur * (b->floor[row] + s->floor[column])) {
        double cost = fc_sieve_cost(s, slot, other, 0, worker);
        bound = as_bound((float)((1 - 0x1p-22) * s->unit * cost));
    }
    if (why == MUTUAL) {
        b->limit[row] = enlist(s, &s->lists[slot], fc_entry(bound, other));
        s->limit[column] = enlist(s, &s->lists[other], fc_entry(bound, slot));
    } else if (why == LISTING) {
        b->limit[row] = enlist(s, &b->lists[row], fc_entry(bound, other));
    } else if (bound <= b->limit[row]) {
        fc_index rank = fc_rank(s->search.clusters, slot, other);
        double cost = fc_sieve_cost(s, slot, other, b->ceiling[row] * FC_SLACK, worker);
        fc_consider(&b->findings[row], (fc_best){cost, rank});
        lower_ceiling(s, b, row, cost);
    }
}

// The band must be in the frame of these columns.
FC_INLINE void sweep_columns(fc_sieve *s, purpose why, band *b, fc_range span, int worker) {
    const fc_clusters *c = s->search.clusters;
    const fc_index d = c->points.d;
    fc_hit hits[FC_SCREEN_ROWS * FC_STRIP];
    for (fc_index at = span.begin & -FC_STRIP, work = 0; at < span.end; at += FC_STRIP) {
        fc_screen_terms columns = {s->floor + at, s->lightness + at,
                                   why == MUTUAL ? s->limit + at : NO_LIMITS,
                                   s->label ? s->label + at : NULL};
        for (fc_index r = 0; r < b->count; r += FC_SCREEN_ROWS) {
            if (why == MUTUAL && b->column[r] >= at + FC_STRIP)
                break;
            int n_rows = (int)fc_min(b->count - r, FC_SCREEN_ROWS), idle = 0;
            while (idle < n_rows && !(b->floor[r + idle] < INFINITY))
                idle++;
            if (idle == n_rows)
                continue;
            fc_screen_terms rows = {b->floor + r, b->lightness + r, b->limit + r, b->label + r};
            int count = fc_screen()->screen(b->coordinates + r, n_rows, rows,
                                            s->panels + at * d, columns, d, hits);
            for (const fc_hit *hit = hits; hit < hits + count; hit++)
                if (span.begin <= at + hit->column && at + hit->column < span.end)
                    take_hit(s, why, b, r + hit->row, at + hit->column, hit->estimate, worker);
            if ((work += (8 + count) * d) > 1 << 18 && (work = 0, !fc_proceed(c->job, worker)))
                return;
        }
    }
}

FC_INLINE void sweep_band(const sweep *w, purpose why, band *b, fc_range columns, int worker) {
    fc_sieve *s = w->sieve;
    while (columns.begin < columns.end && !fc_failed(s->search.clusters->job)) {
        fc_index frame = s->frame[s->slot[columns.begin]];
        fc_range span = {columns.begin, fc_min(s->borders[frame + 1], columns.end)};
        enter_frame(w, b, frame, worker);
        sweep_columns(s, why, b, span, worker);
        columns.begin = span.end;
    }
}

static float *room_for_visitors(const fc_sieve *s, fc_index n_rows) {
    const fc_clusters *c = s->search.clusters;
    return s->frames > 1 ? FC_NEW(c->job, float, n_rows * c->points.d) : NULL;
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
    sweep_band(w, MUTUAL, &b, fc_chunk(partner, BLOCK, s->columns), worker);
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
    int workers = (int)fc_min(hire(s, BLOCK), blocks);
    sweep w = {s, MUTUAL, .height = BLOCK, .visitors = room_for_visitors(s, workers * BLOCK)};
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
    fc_range share = {part * strips / w->parts * FC_STRIP,
                      fc_min((part + 1) * strips / w->parts * FC_STRIP, s->columns)};
    float limits[BLOCK];
    band b;
    b.count = 0, b.limit = limits;
    for (fc_index k = rows.begin; k < rows.end; k++) {
        fc_index slot = s->queue[k];
        limits[b.count] = INFINITY;
        b.ceiling[b.count] = fc_lesser(s->ceiling[slot], fc_horizon(s->search.clusters, slot));
        add_row(s, &b, s->column[slot]);
    }
    if (w->purpose == EXACT) {
        b.findings = w->findings + part * w->n_rows + rows.begin;
        for (fc_index k = 0; k < b.count; k++)
            b.findings[k] = FC_NO_FINDING;
        sweep_band(w, EXACT, &b, share, worker);
    } else {
        b.lists = w->lists + part * w->n_rows + rows.begin;
        for (fc_index k = 0; k < b.count; k++)
            clear_list(&b.lists[k]);
        sweep_band(w, LISTING, &b, share, worker);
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
    fc_index height = fc_round_up(fc_chunks(n_rows, bands), FC_SCREEN_ROWS);
    sweep w = {s,      why,   n_rows,
               height, parts, .visitors = room_for_visitors(s, workers * height)};
    if (why == EXACT)
        w.findings = FC_NEW(job, fc_finding, parts * n_rows);
    else
        w.lists = FC_NEW(job, fc_shortlist, parts * n_rows);
    fc_parallel(job, workers, fc_chunks(n_rows, w.height) * parts, sweep_part, &w);
    return w;
}

static void list_queue(fc_sieve *s, fc_index count) {
    fc_job *job = s->search.clusters->job;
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
    sweep w = sweep_queue(s, EXACT, count);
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
