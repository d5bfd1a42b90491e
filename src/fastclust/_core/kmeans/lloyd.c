// Lloyd's step (1982) in O(nkd) time at worst. Ties go to the lowest centre.
//
// Rows are assigned in batches that fit the cache (kernels/assign.c). Totals are exact
// (kernels/totals.c), so only the rows that change cluster are added and taken away, by
// whichever worker meets them.
#include "kmeans/lloyd.h"

#include "base/team.h"
#include "kernels/rows.h"
#include "kmeans/centres.h"
#include "kmeans/summary.h"

enum {
    LINE = 64,
    BATCH_FLOATS = 1 << 16, // of rows, their float32 copies, and scores
    MAX_BATCH = 512,
    FEWEST_GROUPS = 16, // the cap on a row's lower bounds is d, but within these
    MOST_GROUPS = 256,
};

static void *carve(char *memory, size_t *used, fc_index count, size_t size) {
    size_t start = *used + (-((uintptr_t)memory + *used) & (LINE - 1));
    *used = start + (size_t)count * size;
    return memory ? memory + start : NULL;
}

size_t fc_lloyd_plan(fc_lloyd *lloyd, fc_index n, fc_index d, fc_index k, double largest,
                     char *memory) {
    *lloyd = (fc_lloyd){.kernels = fc_assign(), .n = n, .d = d, .largest = largest};
    fc_centres *c = &lloyd->centres;
    c->k = k;
    c->shift = __builtin_ctz((unsigned)lloyd->kernels->lanes) + (k > lloyd->kernels->lanes);
    while (k > fc_clamp(d, FEWEST_GROUPS, MOST_GROUPS) << c->shift)
        c->shift++;
    c->groups = fc_chunks(k, (fc_index)1 << c->shift);
    // A unit of rounding for each term of a sum, two for each restart, and 16 for the rest.
    fc_index units = fc_min(d, FC_FILTER_TERMS) + 2 * fc_chunks(d, FC_FILTER_TERMS) + 16;
    c->error = (float)units * 0x1.1p-24f;

    const fc_index slots = c->groups << c->shift;
    fc_index capacity = fc_clamp(BATCH_FLOATS / (2 * d + slots), 2 * FC_BATCH_STEP, MAX_BATCH);
    lloyd->capacity = capacity = fc_round_up(fc_clamp(n, 1, capacity), FC_BATCH_STEP);
    size_t used = 0;
    c->origin = carve(memory, &used, fc_round_up(d, FC_STRANDS), sizeof(double));
    c->scaled_origin = carve(memory, &used, d + FC_BATCH_STEP, sizeof(float));
    c->exact = carve(memory, &used, k * d, sizeof(double));
    c->in_slot = carve(memory, &used, k, sizeof(int32_t));
    c->panels = carve(memory, &used, slots * d, sizeof(float));
    c->half_norms = carve(memory, &used, slots, sizeof(float));
    c->drifts = carve(memory, &used, k, sizeof(float));
    c->group_drifts = carve(memory, &used, c->groups, sizeof(float));
    lloyd->batches = carve(
        memory, &used, fc_round_up(n, capacity) * (FC_ROW_FLOATS + c->groups), sizeof(float));
    return used + LINE;
}

static fc_batch batch_of(const fc_lloyd *lloyd, fc_index number) {
    const fc_index capacity = lloyd->capacity;
    float *floats =
        lloyd->batches + number * capacity * (FC_ROW_FLOATS + lloyd->centres.groups);
    return (fc_batch){.rows = fc_chunk(number, capacity, lloyd->n),
                      .capacity = capacity,
                      .is_new = !lloyd->is_current,
                      .slots = (int32_t *)floats,
                      .norms = floats + capacity,
                      .upper = floats + 2 * capacity,
                      .lower = floats + FC_ROW_FLOATS * capacity};
}

// Worker 0 changes the totals themselves. The others clear a cluster's changes on first use.
typedef struct {
    fc_assign_scratch scratch;
    double *changes;
    bool *changed;
} desk;

typedef struct {
    fc_job *job;
    const fc_lloyd *lloyd;
    const fc_sample *x;
    fc_grid grid;
    fc_index total_size, batches, run;
    int workers;
    desk *desks;
} step;

static desk new_desk(const step *s, int worker, double *totals) {
    fc_job *job = s->job;
    const fc_centres *c = &s->lloyd->centres;
    const fc_index rows = s->lloyd->capacity, listed = rows + FC_BATCH_STEP;
    desk new = {
        .scratch = {.rows = FC_NEW(job, float, rows *fc_filter_stride(s->x->d) + FC_BATCH_STEP),
                    .scores = FC_NEW(job, float, rows *(c->groups << c->shift)),
                    .least = FC_NEW(job, float, rows * c->groups),
                    .wanted = FC_NEW(job, uint64_t, rows / 64 * (c->groups + 1)),
                    .limits = FC_NEW(job, float, rows),
                    .lone_limits = FC_NEW(job, float, rows),
                    .old_slots = FC_NEW(job, int32_t, rows),
                    .winners = FC_NEW(job, int32_t, rows),
                    .active = FC_NEW(job, int32_t, listed),
                    .list = FC_NEW(job, int32_t, listed),
                    .moves = FC_NEW(job, fc_move, rows)},
        .changes = totals,
    };
    if (totals && worker > 0) {
        new.changes = FC_NEW(job, double, c->k * s->total_size);
        new.changed = FC_ZEROS(job, bool, c->k);
    }
    return new;
}

static void open_cluster(const step *s, const desk *own, fc_index cluster) {
    if (cluster != FC_NONE && !own->changed[cluster]) {
        own->changed[cluster] = true;
        memset(own->changes + cluster * s->total_size, 0,
               (size_t)s->total_size * sizeof(double));
    }
}

static void assign_run(void *context, fc_index run, int worker) {
    const step *s = context;
    const desk *own = &s->desks[worker];
    const fc_move *moves = own->scratch.moves;
    const fc_range numbers = fc_chunk(run, s->run, s->batches);
    for (fc_index number = numbers.begin; number < numbers.end; number++) {
        fc_batch batch = batch_of(s->lloyd, number);
        fc_index count =
            s->lloyd->kernels->assign(s->x, &s->lloyd->centres, &batch, &own->scratch);
        for (fc_index m = 0; own->changed && m < count; m++)
            open_cluster(s, own, moves[m].from), open_cluster(s, own, moves[m].to);
        if (own->changes && count > 0)
            fc_totals()->transfer(s->x, s->grid, moves, count, own->changes);
    }
}

static void merge_changes(void *context, fc_index run, int worker) {
    (void)worker;
    const step *s = context;
    const fc_range clusters = fc_chunk(run, s->run, s->lloyd->centres.k);
    for (fc_index c = clusters.begin; c < clusters.end; c++) {
        double *total = s->desks[0].changes + c * s->total_size;
        for (int w = 1; w < s->workers; w++)
            for (fc_index j = 0; s->desks[w].changed[c] && j < s->total_size; j++)
                total[j] += s->desks[w].changes[c * s->total_size + j];
    }
}

// The power of two that brings the sample and the centres to the filter's magnitude.
static double fitting_scale(const fc_lloyd *lloyd, const double *centres) {
    fc_extent extent = fc_rows()->extent(centres, lloyd->centres.k * lloyd->d);
    int exponent;
    frexp(fc_greater(fc_greater(-extent.low, extent.high), lloyd->largest), &exponent);
    return ldexp(1, FC_FILTER_EXPONENT - (int)fc_clamp(exponent, -420, 1024));
}

static void choose_frame(fc_centres *c, const fc_sample *x, double scale) {
    c->scale = scale;
    memset(c->origin, 0, (size_t)fc_round_up(x->d, FC_STRANDS) * sizeof(double));
    fc_sample_middle(x, c->origin);
    for (fc_index j = 0; j < x->d + FC_BATCH_STEP; j++)
        c->scaled_origin[j] = j < x->d ? (float)(c->origin[j] * c->scale) : 0;
}

void fc_lloyd_step(fc_job *job, fc_lloyd *lloyd, const fc_sample *x, const double *centres,
                   fc_grid grid, double *totals) {
    const fc_index k = lloyd->centres.k;
    step s = {.job = job, .lloyd = lloyd, .x = x, .grid = grid};
    s.total_size = grid.levels * fc_total_width(x->d);
    s.batches = fc_chunks(x->n, lloyd->capacity);

    const double scale = fitting_scale(lloyd, centres);
    if (scale < lloyd->centres.scale / 16 || scale > lloyd->centres.scale * 16)
        lloyd->is_current = false;
    if (!lloyd->is_current) {
        choose_frame(&lloyd->centres, x, scale);
        fc_group_centres(job, &lloyd->centres, centres, x->d, totals ? x->n : 0);
        if (totals)
            memset(totals, 0, (size_t)(k * s.total_size) * sizeof(double));
    }
    fc_move_centres(job, &lloyd->centres, centres, x->d, lloyd->kernels->lanes);

    const double row_cost = 2 + (double)(k + 16) * (double)(x->d + 4) / 100;
    s.workers = (int)fc_min(fc_hire(job, (double)x->n * row_cost), s.batches);
    if (totals) // so that all their changes together are no larger than the sample
        s.workers = (int)fc_min(s.workers, 2 + x->n / (k * grid.levels));
    s.desks = FC_NEW(job, desk, s.workers);
    for (int w = 0; w < s.workers && !fc_failed(job); w++)
        s.desks[w] = new_desk(&s, w, totals);
    // Long runs keep the prefetcher going; short ones share the work evenly.
    s.run = fc_clamp((fc_index)(1e6 / row_cost) / lloyd->capacity, 1,
                     fc_chunks(s.batches, 32 * s.workers));
    fc_parallel(job, s.workers, fc_chunks(s.batches, s.run), assign_run, &s);
    if (totals && s.workers > 1) {
        s.run = fc_chunks(16384, s.total_size * s.workers);
        fc_parallel(job, s.workers, fc_chunks(k, s.run), merge_changes, &s);
    }
    lloyd->is_current = !fc_failed(job);
}

void fc_lloyd_labels(const fc_lloyd *lloyd, fc_index *out) {
    for (fc_index number = 0; number * lloyd->capacity < lloyd->n; number++) {
        fc_batch batch = batch_of(lloyd, number);
        for (fc_index i = 0; i < fc_length(batch.rows); i++)
            out[batch.rows.begin + i] = lloyd->centres.in_slot[batch.slots[i]];
    }
}
