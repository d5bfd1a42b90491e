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

// Medians are not dragged off by outliers.
static void choose_first(fc_filter_state *f, double *origin) {
    const fc_neighbor_index *index = f->index;
    fc_centroid points[MEDIAN_OF];
    fc_best sample[MEDIAN_OF] = {0};
    for (fc_index i = 0; i < MEDIAN_OF; i++)
        points[i] = fc_centroid_of(index, i * index->count / MEDIAN_OF);
    for (fc_index k = 0; k < index->space.d; k++) {
        for (fc_index i = 0; i < MEDIAN_OF; i++)
            sample[i].value = fc_real_at(points[i].anchor, points[i].dtype, k);
        origin[k] = median(index->job, sample);
    }
    f->origins[f->n_origins++] = (fc_centroid){.anchor = origin};
    for (fc_index i = 0; i < MEDIAN_OF; i++)
        sample[i].value = fc_squared_distance(index, points[i], f->origins[0]);
    const double headroom = 0x1p20; // for outliers, and for Ward's costs
    f->format.scale = fc_copy_scale(headroom * sqrt(median(index->job, sample)));
}

static fc_best nearest_origin(const fc_filter_state *f, fc_centroid x) {
    fc_best nearest = {INFINITY, 0};
    for (fc_index o = 0; o < f->n_origins; o++)
        nearest =
            fc_better((fc_best){fc_squared_distance(f->index, x, f->origins[o]), o}, nearest);
    return nearest;
}

// Adds the mean of the sampled points that are close to x. In many dimensions that is half as
// far from a group's points, in squared distance, as they are from each other.
static void add_origin(fc_filter_state *f, fc_centroid x, const fc_centroid *sample,
                       fc_index count, double too_close) {
    const fc_index d = f->index->space.d;
    double *origin = FC_ZEROS(f->index->job, double, d);
    if (!origin)
        return;
    double close = 0;
    for (const fc_centroid *other = sample; other < sample + count; other++) {
        if (!(fc_squared_distance(f->index, x, *other) < too_close))
            continue;
        close++;
        fc_filter()->subtract(*other, x, NULL, d, f->rows);
        for (fc_index k = 0; k < d; k++)
            origin[k] += f->rows[k];
    }
    for (fc_index k = 0; k < d; k++)
        origin[k] = fc_real_at(x.anchor, x.dtype, k) + origin[k] / close;
    f->origins[f->n_origins++] = (fc_centroid){.anchor = origin};
}

// A sampled point gets an origin if no origin so far could tell it well from two earlier ones.
// The sample is thin enough that a group too small to matter seldom holds three.
static void add_origins(fc_filter_state *f) {
    const fc_neighbor_index *index = f->index;
    const fc_index n = index->count;
    const fc_index count = fc_min(n / 32, LARGEST_SAMPLE);
    // Bytes blur a group whose width is under a third of its distance from the origin.
    const double closeness =
        fc_greater(8 * f->resolution, f->format.precision == FC_BYTE_COPY ? 0.1 : 0);
    fc_centroid sample[LARGEST_SAMPLE];
    uint64_t state = 0;
    for (fc_index i = 0; i < count; i++)
        sample[i] = fc_centroid_of(index, i * n / count + fc_draw(&state, n / count));
    for (fc_index i = 0; i < count && f->n_origins < FC_MOST_ORIGINS; i++) {
        const double too_close = closeness * nearest_origin(f, sample[i]).value;
        int close = 0;
        for (fc_index other = 0; other < i && close < 2; other++)
            close += fc_squared_distance(index, sample[i], sample[other]) < too_close;
        if (close == 2)
            add_origin(f, sample[i], sample, count, too_close);
        if (!fc_proceed(index->job, 0))
            return;
    }
}

uint8_t fc_nearest_origin(const fc_filter_state *f, fc_centroid x) {
    return f->n_origins == 1 ? 0 : (uint8_t)nearest_origin(f, x).index;
}

double fc_distance_to_origin(const fc_filter_state *f, fc_centroid x, fc_index origin) {
    const double square = fc_squared_distance(f->index, x, f->origins[origin]);
    return (1 - 0x1p-16) * sqrt(square) * f->format.scale;
}

static void assign_origins(void *context, fc_index task, int worker) {
    (void)worker;
    fc_filter_state *f = context;
    const fc_range points = fc_chunk(task, RUN, f->index->count);
    for (fc_index p = points.begin; p < points.end; p++)
        f->origin[p] = fc_nearest_origin(f, fc_centroid_of(f->index, p));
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
    if (f->n_origins == 1)
        return;
    f->apart = FC_NEW(job, double, (f->n_origins * f->n_origins));
    for (fc_index a = 0; a < f->n_origins && fc_proceed(job, 0); a++)
        for (fc_index b = 0; b < f->n_origins; b++)
            f->apart[a * f->n_origins + b] = fc_distance_to_origin(f, f->origins[a], b);
    const int workers = fc_filter_workers(f, 0.2 * (double)(n * d * f->n_origins));
    fc_parallel(job, workers, fc_chunks(n, RUN), assign_origins, f);
}
