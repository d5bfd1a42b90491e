// Sums that round are cut into runs by the sample's shape alone, and added in order.
#include "kmeans/summary.h"

#include "base/threads.h"

enum { RUN_VALUES = 1 << 16 };

static fc_index run_length(const fc_sample *x) {
    return fc_round_up(fc_max(RUN_VALUES / x->d, 128), FC_STRANDS);
}

typedef struct {
    const fc_sample *x;
    fc_index joined, width; // short rows are read several at a time, as if they were one
    double *origin, *sums;
    fc_magnitudes *seen;
} survey;

static void survey_run(void *context, fc_index run, int worker) {
    (void)worker;
    const survey *s = context;
    const fc_range rows = fc_chunk(run, run_length(s->x), s->x->n);
    const fc_range whole = {rows.begin / s->joined, rows.end / s->joined};
    fc_sample joined = *s->x;
    joined.n /= s->joined, joined.d *= s->joined;
    double *sums = s->sums + 2 * run * s->width, *squares = sums + s->width;
    s->seen[run] = (fc_magnitudes){INFINITY, 0};
    fc_totals()->moments(&joined, whole, s->origin, sums, squares, &s->seen[run]);
    for (fc_index j = s->x->d; j < joined.d; j++)
        sums[j % s->x->d] += sums[j], squares[j % s->x->d] += squares[j];
    fc_totals()->moments(s->x, (fc_range){whole.end * s->joined, rows.end}, s->origin, sums,
                         squares, &s->seen[run]);
}

fc_magnitudes fc_sample_moments(fc_job *job, const fc_sample *x, double *means,
                                double *squares) {
    const fc_index runs = fc_chunks(x->n, run_length(x)), joined = x->d < 32 ? FC_STRANDS : 1;
    const fc_index width = fc_round_up(joined * x->d, FC_STRANDS);
    fc_magnitudes all = {INFINITY, 0};
    survey s = {x,
                joined,
                width,
                FC_ZEROS(job, double, width),
                FC_ZEROS(job, double, 2 * runs * width),
                FC_NEW(job, fc_magnitudes, runs)};
    if (fc_failed(job))
        return all;
    fc_totals()->middle(x, s.origin);
    for (fc_index j = x->d; j < joined * x->d; j++)
        s.origin[j] = s.origin[j - x->d];
    if (!fc_parallel(job, fc_start_workers(job, 0.2 * (double)(x->n * x->d)), runs, survey_run,
                     &s))
        return all;
    for (fc_index run = 0; run < runs; run++) {
        all.smallest = fc_lesser(s.seen[run].smallest, all.smallest);
        all.largest = fc_greater(s.seen[run].largest, all.largest);
        for (fc_index j = 0; run > 0 && j < 2 * width; j++)
            s.sums[j] += s.sums[2 * run * width + j];
    }
    *squares = 0;
    for (fc_index j = 0; j < x->d; j++) {
        double offset = s.sums[j] / (double)x->n;
        means[j] = s.origin[j] + offset;
        *squares += fc_greater(0, s.sums[width + j] - offset * s.sums[j]);
    }
    return all;
}

typedef struct {
    fc_grid grid;
    const double *totals, *old;
    fc_index k, d, run;
    double *means, *shifts;
    bool *has_weight;
} averaging;

static void average_run(void *context, fc_index run, int worker) {
    (void)worker;
    const averaging *a = context;
    const fc_index size = a->grid.levels * fc_total_width(a->d);
    const fc_range clusters = fc_chunk(run, a->run, a->k);
    const fc_sample old = fc_sample_of(a->old, a->k, a->d);
    for (fc_index c = clusters.begin; c < clusters.end; c++) {
        double *mean = a->means + c * a->d;
        a->has_weight[c] = fc_totals()->mean(a->grid, a->totals + c * size, a->d, mean);
        if (!a->has_weight[c])
            memcpy(mean, a->old + c * a->d, (size_t)a->d * sizeof(double));
        a->shifts[c] = fc_totals()->gap(&old, c, mean);
    }
}

double fc_cluster_means(fc_job *job, fc_grid grid, const double *totals, const double *old,
                        fc_index k, fc_index d, double *means, bool *has_weight) {
    averaging a = {
        grid, totals, old, k, d, fc_chunks(4096, d), means, FC_NEW(job, double, k), has_weight};
    double shift = 0;
    if (fc_parallel(job, fc_start_workers(job, (double)(k * d)), fc_chunks(k, a.run),
                    average_run, &a))
        for (fc_index c = 0; c < k; c++)
            shift += a.shifts[c];
    return shift;
}

typedef struct {
    const fc_sample *x;
    const double *centres;
    const fc_index *labels;
    double *gaps, *sums;
} measuring;

static void measure_run(void *context, fc_index run, int worker) {
    (void)worker;
    const measuring *m = context;
    m->sums[run] = fc_totals()->inertia(m->x, fc_chunk(run, run_length(m->x), m->x->n),
                                        m->centres, m->labels, m->gaps);
}

double fc_inertia(fc_job *job, const fc_sample *x, const double *centres,
                  const fc_index *labels, double *gaps) {
    const fc_index runs = fc_chunks(x->n, run_length(x));
    measuring m = {x, centres, labels, gaps, FC_NEW(job, double, runs)};
    double sum = 0;
    if (fc_parallel(job, fc_start_workers(job, 0.3 * (double)(x->n * (x->d + 4))), runs,
                    measure_run, &m))
        for (fc_index run = 0; run < runs; run++)
            sum += m.sums[run];
    return sum;
}
