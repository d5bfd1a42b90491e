// The local origins about which points are rounded.
//
// The error of a bound grows with the square of the distance from the origin. One origin serves
// most data, but the points of a tight group far from it could not be told apart, so the group
// gets its own, which also lets a sweep skip it. Any choice gives the same answers; a poor one
// only leaves more to float64.
#include "base/random.h"
#include "base/sort.h"
#include "base/threads.h"
#include "neighbors/filter/state.h"

enum { MEDIAN_OF = 15, LARGEST_SAMPLE = 256, RUN = 64 };

static double median(fc_job *job, fc_best sample[MEDIAN_OF]) {
    fc_sort(job, sample, MEDIAN_OF);
    return sample[MEDIAN_OF / 2].value;
}

static double squared_distance(const fc_filter_state *f, const double *x, const double *y) {
    return fc_squared_distance(f->index, (fc_centroid){x, NULL}, (fc_centroid){y, NULL});
}

// Medians are not dragged off by outliers.
static void choose_first(fc_filter_state *f, double *origin) {
    const fc_neighbor_index *index = f->index;
    const double *points[MEDIAN_OF];
    fc_best sample[MEDIAN_OF] = {0};
    for (fc_index i = 0; i < MEDIAN_OF; i++)
        points[i] = fc_row(&index->anchors, i * index->count / MEDIAN_OF);
    for (fc_index k = 0; k < index->space.d; k++) {
        for (fc_index i = 0; i < MEDIAN_OF; i++)
            sample[i].value = points[i][k];
        origin[k] = median(index->job, sample);
    }
    for (fc_index i = 0; i < MEDIAN_OF; i++)
        sample[i].value = squared_distance(f, points[i], origin);
    const double headroom = 0x1p20; // for outliers, and for Ward's costs
    f->format.scale = fc_copy_scale(headroom * sqrt(median(index->job, sample)));
    f->origins[f->n_origins++] = origin;
}

static fc_best nearest_origin(const fc_filter_state *f, const double *point) {
    fc_best nearest = {INFINITY, 0};
    for (fc_index o = 0; o < f->n_origins; o++)
        nearest = fc_better((fc_best){squared_distance(f, point, f->origins[o]), o}, nearest);
    return nearest;
}

// A sampled point becomes an origin if no origin so far could tell it well from two earlier
// ones. The sample is thin enough that a group too small to matter seldom holds three.
static void add_origins(fc_filter_state *f) {
    const fc_neighbor_index *index = f->index;
    const fc_index count = fc_min(index->count / 32, LARGEST_SAMPLE);
    // Bytes blur a group whose width is under a third of its distance from the origin.
    const double closeness =
        fc_greater(8 * f->resolution, f->format.precision == FC_BYTE_COPY ? 0.1 : 0);
    const double *sample[LARGEST_SAMPLE];
    uint64_t state = 0;
    for (fc_index i = 0; i < count && f->n_origins < FC_MOST_ORIGINS; i++) {
        const fc_index point = i * index->count / count + fc_draw(&state, index->count / count);
        sample[i] = fc_row(&index->anchors, point);
        const double too_close = closeness * nearest_origin(f, sample[i]).value;
        int close = 0;
        for (fc_index other = 0; other < i && close < 2; other++)
            close += squared_distance(f, sample[i], sample[other]) < too_close;
        if (close == 2)
            f->origins[f->n_origins++] = sample[i];
        if (!fc_proceed(index->job, 0))
            return;
    }
}

static void assign_origins(void *context, fc_index task, int worker) {
    (void)worker;
    fc_filter_state *f = context;
    const fc_range points = fc_chunk(task, RUN, f->index->count);
    for (fc_index p = points.begin; p < points.end; p++)
        f->origin[p] = (uint8_t)nearest_origin(f, fc_row(&f->index->anchors, p)).index;
}

void fc_choose_origins(fc_filter_state *f) {
    fc_job *job = f->index->job;
    const fc_index n = f->index->count;
    const fc_index d = f->index->space.d;
    double *first = FC_NEW(job, double, d);
    f->origin = FC_ZEROS(job, uint8_t, n);
    if (fc_failed(job))
        return;
    choose_first(f, first);
    add_origins(f);
    if (f->n_origins > 1) {
        const int workers = fc_filter_workers(f, 0.2 * (double)(n * d * f->n_origins));
        fc_parallel(job, workers, fc_chunks(n, RUN), assign_origins, f);
    }
}
