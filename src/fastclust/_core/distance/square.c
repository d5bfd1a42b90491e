#include "distance/square.h"

#include "base/threads.h"
#include "kernels/mirror.h"

enum { BAND = 64, STRIP = 16 };

typedef struct {
    const char *from;
    char *to;
    fc_index n, item;
} copying;

// A task writes whole rows, reading the left part from short runs of the rows above.
FC_INLINE void expand_rows(copying c, fc_range band, fc_index item) {
    const fc_index n = c.n;
    for (fc_index first = 0; first < band.end; first += STRIP) {
        fc_index above[STRIP];
        for (fc_index j = 0; j < STRIP; j++)
            above[j] = fc_condensed_row(n, fc_min(first + j, n - 1));
        for (fc_index j = first + STRIP; n > 256 && j < fc_min(first + 2 * STRIP, band.begin);
             j++)
            for (fc_index i = band.begin; i < band.end; i += 8)
                __builtin_prefetch(c.from + (fc_condensed_row(n, j) + i) * item);
        for (fc_index i = fc_max(band.begin, first + 1); i < band.end; i++) {
            char *to = c.to + (i * n + first) * item;
            const fc_index count = fc_min(STRIP, i - first);
#pragma GCC unroll 16
            for (fc_index j = 0; j < count; j++)
                memcpy(to + j * item, c.from + (above[j] + i) * item, (size_t)item);
        }
    }
    for (fc_index i = band.begin; i < band.end; i++) {
        memset(c.to + (i * n + i) * item, 0, (size_t)item);
        memcpy(c.to + (i * n + i + 1) * item, c.from + (fc_condensed_row(n, i) + i + 1) * item,
               (size_t)((n - 1 - i) * item));
    }
}

static void expand_band(void *context, fc_index task, int worker) {
    (void)worker;
    const copying *c = context;
    fc_range band = fc_chunk(task, BAND, c->n);
    switch (c->item) {
    case 1: expand_rows(*c, band, 1); break;
    case 4: expand_rows(*c, band, 4); break;
    case 8: expand_rows(*c, band, 8); break;
    default: expand_rows(*c, band, c->item);
    }
}

static void condense_band(void *context, fc_index task, int worker) {
    (void)worker;
    const copying *c = context;
    fc_range band = fc_chunk(task, BAND, c->n);
    for (fc_index i = band.begin; i < band.end; i++)
        memcpy(c->to + (fc_condensed_row(c->n, i) + i + 1) * c->item,
               c->from + (i * c->n + i + 1) * c->item, (size_t)((c->n - 1 - i) * c->item));
}

typedef struct {
    fc_task *task;
    void *context;
    fc_index bands, run;
} banding;

static void run_bands(void *context, fc_index task, int worker) {
    const banding *b = context;
    fc_range bands = fc_chunk(task, b->run, b->bands);
    for (fc_index band = bands.begin; band < bands.end; band++)
        b->task(b->context, band, worker);
}

// Workers take runs of bands, so that two seldom fault in the same huge page.
static void for_bands(fc_job *job, fc_index n, fc_task *task, void *context) {
    int workers = fc_start_workers(job, 0.5 * (double)fc_pairs(n));
    banding b = {task, context, fc_chunks(n, BAND), fc_clamp(n / BAND / (4 * workers), 1, 8)};
    fc_parallel(job, workers, fc_chunks(b.bands, b.run), run_bands, &b);
}

void fc_expand(fc_job *job, const void *condensed, fc_index n, size_t item, void *square) {
    for_bands(job, n, expand_band, &(copying){condensed, square, n, (fc_index)item});
}

void fc_condense(fc_job *job, const void *square, fc_index n, size_t item, void *condensed) {
    for_bands(job, n, condense_band, &(copying){square, condensed, n, (fc_index)item});
}

typedef struct {
    const fc_source *square;
    fc_imbalance *bands;
} comparing;

FC_INLINE double entry(const fc_source *square, fc_index i, fc_index j) {
    return fc_stored_at(square, i * square->n + j);
}

// Two NaNs agree: what a NaN means is for the caller to say.
static double mismatch(const fc_source *square, fc_index i, fc_index j) {
    double a = entry(square, i, j), b = i == j ? 0 : entry(square, j, i);
    if (a == b || (a != a && b != b))
        return 0;
    return fc_lesser(fabs(a - b), INFINITY);
}

// Slower than the kernel, but it minds NaN and infinity.
static fc_imbalance compare_entries(const fc_source *square, fc_range band) {
    fc_imbalance found = {0, 0};
    for (fc_index j = band.begin; j < square->n; j++)
        for (fc_index i = band.begin; i < fc_min(band.end, j + 1); i++) {
            const double size =
                fc_greater(fabs(entry(square, i, j)), fabs(entry(square, j, i)));
            found.largest = size < INFINITY ? fc_greater(size, found.largest) : found.largest;
            if (i < j)
                found.worst = fc_greater(mismatch(square, i, j), found.worst);
        }
    return found;
}

static void compare_band(void *context, fc_index task, int worker) {
    (void)worker;
    const comparing *c = context;
    const fc_source square = *c->square;
    const fc_range band = fc_chunk(task, BAND, square.n);
    fc_imbalance found =
        square.n < 8 ? (fc_imbalance){0, NAN} : fc_mirror()->compare(&square, band);
    if (isnan(found.worst))
        found = compare_entries(&square, band);
    c->bands[task] = found;
}

static bool found_at(fc_index pair[2], fc_index i, fc_index j) {
    pair[0] = i;
    pair[1] = j;
    return true;
}

bool fc_find_asymmetry(fc_job *job, const fc_source *square, double tolerance,
                       fc_index pair[2]) {
    const fc_index n = square->n, bands = fc_chunks(n, BAND);
    comparing c = {square, FC_NEW(job, fc_imbalance, bands)};
    for_bands(job, n, compare_band, &c);
    if (fc_failed(job))
        return false;
    double largest = 0;
    for (fc_index b = 0; b < bands; b++)
        largest = fc_greater(c.bands[b].largest, largest);
    // Small entries may come from 1 - s, and so carry the rounding of 1.
    double of_one = 4 * (square->is_float32 ? FLT_EPSILON : DBL_EPSILON);
    double allowed =
        fc_greater(tolerance * largest, fc_lesser(of_one, sqrt(tolerance) * largest));
    for (fc_index i = 0; i < n; i++)
        for (fc_index j = i + 1; j < n && c.bands[i / BAND].worst > allowed; j++)
            if (mismatch(square, i, j) > allowed)
                return found_at(pair, i, j);
    for (fc_index i = 0; i < n; i++)
        if (mismatch(square, i, i) > allowed)
            return found_at(pair, i, i);
    return false;
}
