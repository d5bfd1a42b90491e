#include "kmeans/finder.h"

#include "base/threads.h"
#include "kernels/exhaustive.h"
#include "kernels/reductions.h"
#include "kernels/totals.h"
#include "kmeans/centres.h"

enum {
    LINE = 64,
    BATCH_FLOATS = 1 << 16, // of rows, their float32 copies, and scores
    MAX_BATCH = 512,
    FEWEST_GROUPS = 16, // the cap on a row's lower bounds is d, but within these
    MOST_GROUPS = 256,
};

double fc_exhaustive_handicap = 1;

void *fc_cut_array(fc_block_cutter *block, fc_index count, size_t size) {
    char *start = block->memory ? block->memory + block->used : NULL;
    block->used += (size_t)count * size + LINE;
    return start ? start + (-(uintptr_t)start & (LINE - 1)) : NULL;
}

// These costs are in nanoseconds a row, fitted to measurements.
static double exhaustive_cost(fc_index d, fc_index k, int lanes) {
    return ((double)(k + 3) * (double)(d + 2) + 14) / (2 * lanes);
}

static double filter_cost(fc_index d, fc_index k, int lanes) {
    return 9.5 + (double)(k + 14) * (double)(d + 4) / (7 * lanes);
}

static bool is_exhaustive(const fc_finder *f, fc_index k) {
    const double rows = (double)fc_round_up(f->n, f->lanes / 2);
    const double preparing = 300 + (double)(k + 8) * (double)f->d;
    const double unpruned = f->is_repeated ? 0.29 : 1;
    return rows * exhaustive_cost(f->d, k, f->lanes) * fc_exhaustive_handicap <
           (double)f->n * filter_cost(f->d, k, f->lanes) * unpruned + preparing;
}

static void plan_filter(fc_finder *f, fc_block_cutter *block) {
    fc_centres *c = &f->centres;
    const fc_index d = f->d, k = c->k;
    c->shift = __builtin_ctz((unsigned)f->lanes) + (k > f->lanes);
    while (k > fc_clamp(d, FEWEST_GROUPS, MOST_GROUPS) << c->shift)
        c->shift++;
    c->groups = fc_chunks(k, (fc_index)1 << c->shift);

    // Scoring along the rows spares the lanes that a panel leaves idle, but has to add up its
    // own.
    const fc_index slots = c->groups << c->shift, stride = fc_filter_stride(d);
    c->is_along_rows = c->groups == 1 && d >= FC_LONG_ROW &&
                       fc_round_up(k, FC_CENTRES_ALONG) * (d + 4 * f->lanes) < slots * d;

    // A unit of rounding for each term of a sum, two for each restart, and 28 for the rest.
    const fc_index along = fc_chunks(d, f->lanes), norm = along / 2;
    const fc_index in_panels = fc_min(d, FC_FILTER_TERMS) + 2 * fc_chunks(d, FC_FILTER_TERMS);
    c->error = (float)((c->is_along_rows ? along + 4 : in_panels) + norm + 28) * 0x1.1p-24f;

    c->origin = fc_cut_array(block, fc_round_up(d, FC_STRANDS), sizeof(double));
    c->scaled_origin = fc_cut_array(block, d + FC_BATCH_STEP, sizeof(float));
    c->in_slot = fc_cut_array(block, k, sizeof(int32_t));
    c->panels = fc_cut_array(block, slots * (c->is_along_rows ? stride : d), sizeof(float));
    c->half_norms = fc_cut_array(block, slots, sizeof(float));
    c->drifts = fc_cut_array(block, k, sizeof(float));
    c->group_drifts = fc_cut_array(block, c->groups, sizeof(float));
}

fc_finder fc_finder_plan(fc_index n, fc_index d, fc_index k, bool is_repeated,
                         fc_block_cutter *block) {
    fc_finder f = {.lanes = fc_assign()->lanes, .n = n, .d = d, .is_repeated = is_repeated};
    f.centres.k = k;
    if (is_exhaustive(&f, k)) {
        f.assign = fc_exhaustive()->assign, f.row_cost = exhaustive_cost(d, k, f.lanes);
    } else {
        f.assign = fc_assign()->assign, f.row_cost = filter_cost(d, k, f.lanes);
        plan_filter(&f, block);
    }
    const fc_index slots = f.centres.groups << f.centres.shift;
    const fc_index most =
        fc_clamp(BATCH_FLOATS / (2 * d + slots), 2 * FC_BATCH_STEP, MAX_BATCH);
    f.capacity = fc_round_up(fc_clamp(n, 1, most), FC_BATCH_STEP);
    return f;
}

static double magnitude(const double *values, fc_index count) {
    return fc_largest(fc_reductions()->extent(values, count));
}

// The power of two that brings the sample and the centres to the filter's magnitude.
static double fitting_scale(const fc_finder *f, double largest) {
    largest = fc_greater(magnitude(f->centres.origin, f->d), largest);
    largest = fc_greater(magnitude(f->centres.exact, f->centres.k * f->d), largest);
    int exponent;
    frexp(fc_lesser(largest, DBL_MAX), &exponent);
    return ldexp(1, FC_FILTER_EXPONENT - (int)fc_max(exponent, -420));
}

bool fc_finder_aim(fc_job *job, fc_finder *f, const fc_sample *x, double largest,
                   const double *centres, const double *previous) {
    fc_centres *c = &f->centres;
    c->exact = centres;
    if (c->groups == 0)
        return previous != NULL;
    if (!previous)
        fc_totals()->middle(x, c->origin);
    const double scale = fitting_scale(f, largest);
    if (!previous || scale < c->scale / 16 || scale > c->scale * 16) {
        previous = NULL, c->scale = scale;
        for (fc_index j = 0; j < f->d + FC_BATCH_STEP; j++)
            c->scaled_origin[j] = j < f->d ? (float)(c->origin[j] * scale) : 0;
        fc_group_centres(job, c, f->d, f->is_repeated ? f->n : 0);
    }
    fc_pack_centres(job, c, previous, f->d, f->lanes);
    return previous != NULL;
}

fc_assign_scratch fc_finder_scratch(fc_job *job, const fc_finder *finder) {
    const fc_centres *c = &finder->centres;
    const fc_index rows = finder->capacity, listed = rows + FC_BATCH_STEP;
    fc_move *moves = finder->is_repeated ? FC_NEW(job, fc_move, rows) : NULL;
    if (c->groups == 0)
        return (fc_assign_scratch){.moves = moves};
    const fc_index narrowed = c->is_along_rows ? finder->lanes / FC_CENTRES_ALONG : rows;
    const fc_index floats = narrowed * fc_filter_stride(finder->d) + FC_BATCH_STEP;
    const fc_index scores = rows * (c->groups << c->shift);
    return (fc_assign_scratch){.rows = FC_NEW(job, float, floats),
                               .scores = FC_NEW(job, float, scores),
                               .least = FC_NEW(job, float, rows * c->groups),
                               .wanted = FC_NEW(job, uint64_t, rows / 64 * (c->groups + 1)),
                               .limits = FC_NEW(job, float, rows),
                               .lone_limits = FC_NEW(job, float, rows),
                               .old_slots = FC_NEW(job, int32_t, rows),
                               .winners = FC_NEW(job, int32_t, rows),
                               .active = FC_NEW(job, int32_t, listed),
                               .list = FC_NEW(job, int32_t, listed),
                               .moves = moves};
}

int fc_finder_hire(fc_job *job, const fc_finder *finder) {
    const double cost = (double)finder->n * finder->row_cost;
    if (finder->is_repeated)
        fc_start_workers(job, 4 * cost); // the steps together pay for the threads
    return (int)fc_min(fc_start_workers(job, cost), fc_batch_count(finder));
}

// Long runs keep the prefetcher going; short ones share the work evenly.
fc_index fc_finder_run(const fc_finder *finder, int workers) {
    return fc_clamp((fc_index)(1e6 / finder->row_cost) / finder->capacity, 1,
                    fc_chunks(fc_batch_count(finder), 16 * workers));
}

fc_batch fc_batch_in(const fc_finder *finder, float *floats, fc_index number, bool is_new) {
    const fc_index capacity = finder->capacity;
    fc_batch batch = {.rows = fc_chunk(number, capacity, finder->n),
                      .capacity = capacity,
                      .is_new = is_new,
                      .slots = (int32_t *)floats};
    if (finder->centres.groups) {
        batch.norms = floats + capacity;
        batch.upper = floats + 2 * capacity;
        batch.lower = floats + FC_ROW_FLOATS * capacity;
    }
    return batch;
}

void fc_batch_labels(const fc_finder *finder, const fc_batch *batch, fc_index *out) {
    const int32_t *in_slot = finder->centres.in_slot, *slots = batch->slots;
    const fc_range rows = batch->rows;
    for (fc_index i = 0; i < fc_length(rows); i++)
        out[rows.begin + i] = in_slot ? in_slot[slots[i]] : slots[i];
}
