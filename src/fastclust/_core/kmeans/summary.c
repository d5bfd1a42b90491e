// Sums that round are cut into runs by the sample's shape alone, and added in order.
#include "kmeans/summary.h"

#include "base/team.h"

enum { MEDIAN_OF = 15, RUN_VALUES = 1 << 16 };

static fc_index run_length(const fc_sample *x) { return fc_max(RUN_VALUES / x->d, 128); }

void fc_sample_middle(const fc_sample *x, double *out) {
    const fc_index count = fc_min(x->n, MEDIAN_OF);
    for (fc_index j = 0; j < x->d; j++) {
        double sorted[MEDIAN_OF] = {0};
        for (fc_index i = 0; i < count; i++) {
            double value = fc_feature(x, i * x->n / count, j);
            for (fc_index at = 0; at < i; at++) {
                double old = sorted[at];
                sorted[at] = fc_lesser(old, value), value = fc_greater(old, value);
            }
            sorted[i] = value;
        }
        out[j] = sorted[count / 2];
    }
}

typedef struct {
    const fc_sample *x;
    fc_index width;
    double *origin, *sums;
    fc_magnitudes *seen;
} survey;

static void survey_run(void *context, fc_index run, int worker) {
    (void)worker;
    const survey *s = context;
    double *sums = s->sums + 2 * run * s->width;
    s->seen[run] = (fc_magnitudes){INFINITY, 0};
    fc_totals()->moments(s->x, fc_chunk(run, run_length(s->x), s->x->n), s->origin, sums,
                         sums + s->width, &s->seen[run]);
}

fc_magnitudes fc_sample_moments(fc_job *job, const fc_sample *x, double *means,
                                double *squares) {
    const fc_index runs = fc_chunks(x->n, run_length(x)), width = fc_round_up(x->d, FC_STRANDS);
    fc_magnitudes all = {INFINITY, 0};
    survey s = {x, width, FC_ZEROS(job, double, width), FC_ZEROS(job, double, 2 * runs * width),
                FC_NEW(job, fc_magnitudes, runs)};
    if (fc_failed(job))
        return all;
    fc_sample_middle(x, s.origin);
    if (!fc_parallel(job, fc_hire(job, 0.3 * (double)(x->n * width)), runs, survey_run, &s))
        return all;
    for (fc_index run = 0; run < runs; run++) {
        all.smallest = fc_lesser(s.seen[run].smallest, all.smallest);
        all.largest = fc_greater(s.seen[run].largest, all.largest);
        for (fc_index j = 0; run > 0 && j < 2 * width; j++)
            s.sums[j] += s.sums[2 * run * width + j];
    }
    for (fc_index j = 0; j < x->d; j++) {
        double offset = s.sums[j] / (double)x->n;
        means[j] = s.origin[j] + offset;
        squares[j] = fc_greater(0, s.sums[width + j] - offset * s.sums[j]);
    }
    return all;
}

typedef struct {
    fc_grid grid;
    const double *totals;
    fc_index k, d, run;
    double *means;
    bool *has_weight;
} averaging;

static void average_run(void *context, fc_index run, int worker) {
    (void)worker;
    const averaging *a = context;
    const fc_index size = a->grid.levels * fc_total_width(a->d);
    const fc_range clusters = fc_chunk(run, a->run, a->k);
    for (fc_index c = clusters.begin; c < clusters.end; c++)
        a->has_weight[c] =
            fc_totals()->mean(a->grid, a->totals + c * size, a->d, a->means + c * a->d);
}

void fc_cluster_means(fc_job *job, fc_grid grid, const double *totals, fc_index k, fc_index d,
                      double *means, bool *has_weight) {
    averaging a = {grid, totals, k, d, fc_chunks(4096, d), means, has_weight};
    fc_parallel(job, fc_hire(job, (double)(k * d)), fc_chunks(k, a.run), average_run, &a);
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
    if (fc_parallel(job, fc_hire(job, 0.3 * (double)(x->n * (x->d + 4))), runs, measure_run,
                    &m))
        for (fc_index run = 0; run < runs; run++)
            sum += m.sums[run];
    return sum;
}
